"""A control for each option of a pass, made from the options' own descriptions."""

import dataclasses
from collections.abc import Mapping

import dash_mantine_components as dmc
from dash import html
from dash.development.base_component import Component

from ...passes import Pass, PassChoice, Plan
from ...passes.options import Option, describe_options, read_options
from ...passes.registry import find_pass


def option_controls(step: Pass, plan: Plan) -> list[Component]:
    """A control for each option, with the id `{"pass": …, "option": …}`."""
    values = plan.options_of(step)
    return [_control(step, item, getattr(values, item.name)) for item in describe_options(step)]


def _control(step: Pass, option: Option, value: object) -> Component:
    common = {
        "id": {"pass": step.name, "option": option.name},
        "label": option.name,
        "description": option.help,
        "size": "xs",
    }
    control: Component
    if labels := _labels(option):
        data = [{"value": text, "label": label} for text, label in labels.items()]
        control = dmc.Select(value=_as_text(value), data=data, allowDeselect=False, **common)
    elif isinstance(option.default, int) and not option.parse:
        # A value out of range reaches the server, whose refusal gives the range.
        limits = {"min": option.minimum, "max": option.maximum, "clampBehavior": "none"}
        control = dmc.NumberInput(value=value, allowDecimal=False, debounce=500, **limits, **common)
    else:
        control = dmc.TextInput(value=_as_text(value), debounce=True, **common)
    return html.Div(control, className="option")


def _labels(option: Option) -> dict[str, str]:
    """By value, for an option that has only a few."""
    if isinstance(option.default, bool):
        return {"true": "On", "false": "Off"}
    return {choice: choice or "None" for choice in option.choices}


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def with_option_values(
    choice: PassChoice, plan: Plan, name: str, values: Mapping[str, object]
) -> PassChoice | None:
    """The choice with those of a pass's controls that differ from the plan; None if none does."""
    step = find_pass(name)
    current = plan.options_of(step)
    changed = {o: v for o, v in values.items() if _as_text(v) != _as_text(getattr(current, o))}
    if not changed:
        return None
    read_options(step, changed)  # Refuses a bad value before anything is recomputed.
    settings = {f"{name}.{option}": value for option, value in changed.items()}
    return dataclasses.replace(choice, settings={**choice.settings, **settings})
