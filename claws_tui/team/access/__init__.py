"""Who may do what: approvals, permission modes, plan approval, trust and classified files."""
