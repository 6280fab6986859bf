"""Go. Its module and build caches go by content, so checkouts can share them."""

from claws_tui.project.ecosystems.base import Commands, Ecosystem, ProjectFolder


class Go(Ecosystem):
    name = "Go"
    markers = ("go.mod",)
    manifests = ("go.mod", "go.sum", "go.work")
    generated_files = ("go.sum",)
    task_runners = ("go",)
    home_caches = {"go": ("go/pkg",)}
    cache_variables = ("GOCACHE", "GOMODCACHE")

    def detect(self, project: ProjectFolder) -> Commands:
        return Commands("go", check="go test ./...")

    def variables(self, own: ProjectFolder) -> dict[str, str]:
        # Go looks for go.work in every folder above, and would find one of the user's that names their checkout.
        has_own = own.has("go.work") or (own.checkout / "go.work").exists()
        return {"GOWORK": "" if has_own else "off"}
