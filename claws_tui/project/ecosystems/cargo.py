"""Rust, with Cargo. Cargo fetches and builds what a test needs by itself, so there is nothing to install."""

from claws_tui.project.ecosystems.base import Commands, Ecosystem, ProjectFolder


class Cargo(Ecosystem):
    name = "Rust"
    markers = ("Cargo.toml",)
    manifests = ("Cargo.toml", "Cargo.lock")
    generated_files = ("Cargo.lock",)
    task_runners = ("cargo",)
    home_caches = {"cargo": (".cargo/registry", ".cargo/git")}
    rebuilt_marks = ("CACHEDIR.TAG",)
    build_caches = ("target",)

    def detect(self, project: ProjectFolder) -> Commands:
        is_workspace = "[workspace" in project.text("Cargo.toml")
        return Commands("Cargo", check="cargo test --workspace" if is_workspace else "cargo test")

    def needed_ignored_files(self, users: ProjectFolder) -> list[str]:
        # A library often ignores its lock file, and without one Cargo asks the network for versions.
        return ["Cargo.lock"]

    def variables(self, own: ProjectFolder) -> dict[str, str]:
        # Cargo judges by file times, so in a shared target folder it takes another checkout's build for this one's.
        return {"CARGO_TARGET_DIR": str(own.path / "target")}
