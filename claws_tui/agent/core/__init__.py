"""The state of one running agent: its conversation, prompt, log, mail and tool calls."""
