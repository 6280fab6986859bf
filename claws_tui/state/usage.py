"""Tokens and dollars, totalled for each agent and each task."""

from dataclasses import dataclass

from claws_tui.state import atomic_io
from claws_tui.state.folder import TeamFolder
from claws_tui.state.json_file import JsonFile


@dataclass(frozen=True)
class Usage:
    # Input that was neither read from the cache nor written to it.
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    requests: int = 0
    priced_usd: float = 0
    # Requests to a model whose price is not known.
    unpriced: int = 0

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced else round(self.priced_usd, 8)

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self.cache_read_tokens + self.cache_write_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    def to_json(self) -> atomic_io.Json:
        kinds = ("input", "output", "cache_read", "cache_write")
        return {"cost_usd": self.cost_usd, "tokens": {kind: getattr(self, f"{kind}_tokens") for kind in kinds}}


def totals_file(team: TeamFolder) -> JsonFile[Usage]:
    return JsonFile(team, team.path / "usage.json", Usage)


def agent_usage_file(team: TeamFolder, name: str) -> JsonFile[Usage]:
    return JsonFile(team, team.agent(name) / "usage.json", Usage, durable=False)


def task_usage_file(team: TeamFolder, task_id: str) -> JsonFile[Usage]:
    return JsonFile(team, team.path.joinpath("task-usage", f"{task_id}.json"), Usage, durable=False)


def add(team: TeamFolder, name: str, task_id: str | None, usage: Usage) -> Usage:
    """Counts one request, and returns the team's new total."""
    with totals_file(team).lock():
        total = totals_file(team).write(totals_file(team).get() + usage)
        subtotals = [agent_usage_file(team, name)]
        if task_id:
            subtotals.append(task_usage_file(team, task_id))
        for file in subtotals:
            file.write(file.get() + usage)
    return total
