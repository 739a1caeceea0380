"""What is on the page, and which action each control runs."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.resources import files
from typing import Any

import gradio as gr

from vqakit.answering.limits import MAX_CHOICE_CHARACTERS, MAX_QUESTION_CHARACTERS
from vqakit.serving.limits import MAX_BODY_BYTES
from vqakit.serving.page import actions, corrections
from vqakit.serving.served import ServedModels

_FILES = files(__package__)
STYLE = (_FILES / "page.css").read_text("utf-8")
THEME = gr.themes.Base(
    primary_hue="orange",
    font=[gr.themes.Font("system-ui"), gr.themes.Font("sans-serif")],
    font_mono=[gr.themes.Font("ui-monospace"), gr.themes.Font("monospace")],
).set(
    button_primary_background_fill="*primary_700",
    button_primary_background_fill_hover="*primary_800",
    button_primary_background_fill_dark="*primary_700",
)

_MOST_PICTURE_BYTES = MAX_BODY_BYTES * 3 // 4 - (1 << 20)  # in base64, beside the other inputs
_SELECT_QUESTION = "() => { document.querySelector('#question input').select(); }"
_NOTE_PICTURE = "(...inputs) => { window.askedAbout = inputs[0]; return inputs; }"
# A slow answer may arrive after another picture has been chosen.
_DROP_IF_STALE = """(picture, ...shown) => {
    document.querySelector("#answers ol")?.scrollIntoView({ block: "nearest" });
    return picture === window.askedAbout ? shown : shown.map(() => "");
}"""
_SAVE_FILE = """(name, href) => {
    Object.assign(document.createElement("a"), { download: name, href }).click();
    window.onbeforeunload = null;
}"""
_WARN_BEFORE_LEAVING = "() => { window.onbeforeunload = (event) => event.preventDefault(); }"


def lay_out(models: ServedModels) -> gr.Blocks:
    blocks = gr.Blocks(title="vqakit", analytics_enabled=False)
    with blocks:
        _scripted("header")
        asked = gr.Textbox(visible=False)
        with gr.Row():
            with gr.Column(scale=2, min_width=300):
                preview, picture, examples = _picture_panel()
                options = _options_panel(models.names)
            with gr.Column(scale=3, min_width=300):
                with gr.Row(elem_classes="one-line"):
                    question = _line("Question", "What is on the table?", MAX_QUESTION_CHARACTERS)
                    ask_button = gr.Button("Ask", variant="primary", scale=0, min_width=72)
                answers = _view(elem_id="answers")
                _correction_panel(asked)
                history = gr.Textbox(
                    label="Asked so far", interactive=False, lines=2, max_lines=8, elem_id="history"
                )

        said = [answers, asked, history]
        show = _event(actions.show, [picture], [preview, *said])
        ask = _event(partial(actions.ask, models), [picture, question, history, *options], said)
        ask |= {"js": _NOTE_PICTURE}

        shown = picture.input(**show, trigger_mode="always_last")
        shown.success(None, js=_SELECT_QUESTION)
        # The model sees the picture while the question is being typed.
        shown.success(**_event(partial(actions.see, models), [picture, *options[1:]], []))
        shown.failure(None, js="() => Array(5).fill('')", outputs=[picture, preview, *said])

        answered = [gr.on([question.submit, ask_button.click], **ask, trigger_mode="always_last")]
        question.submit(None, js=_SELECT_QUESTION)
        for name, button in examples.items():
            chosen = button.click(**_event(partial(actions.example, name), [], [picture, question]))
            answered.append(chosen.success(**show).success(**ask))
        for event in answered:
            event.success(None, [picture, *said], said, js=_DROP_IF_STALE)
    return blocks


def _picture_panel() -> tuple[gr.HTML, gr.HTML, dict[str, gr.Button]]:
    preview = _view(elem_id="preview")
    picture = _scripted("picker", most_bytes=_MOST_PICTURE_BYTES)
    with gr.Row():
        examples = {
            name: gr.Button(f"Try the {name}", size="sm", min_width=100)
            for name in actions.EXAMPLES
        }
    return preview, picture, examples


def _options_panel(names: list[str]) -> list[Any]:
    with gr.Row(visible=len(names) > 1 or "hidden"):
        model = gr.Dropdown(names, label="Model", filterable=False, min_width=130)
        other = gr.Dropdown(
            [("nothing", ""), *names], label="Compare with", filterable=False, min_width=130
        )
    choices = gr.Textbox(label="Choices (optional)", placeholder="Separated by commas", max_lines=1)
    return [choices, model, other]


def _correction_panel(asked: gr.Textbox) -> None:
    saved, file_name, file_content = (gr.Textbox(visible=False) for _ in range(3))
    with gr.Row(elem_classes="one-line", elem_id="correct"):
        answer = _line("Right answer", "If it was wrong", MAX_CHOICE_CHARACTERS)
        save = gr.Button("Save", scale=0, min_width=72)
    with gr.Column(elem_id="corrections"):
        listed = _view()
        with gr.Row():
            downloads = {
                "corrections.parquet": gr.Button("Download for vqa teach", size="sm"),
                "corrections.zip": gr.Button("Download for Excel", size="sm"),
            }
            undo = gr.Button("Remove the last", size="sm")
    add = _event(corrections.add, [saved, asked, answer], [saved, listed, answer])
    gr.on([answer.submit, save.click], **add).success(None, js=_WARN_BEFORE_LEAVING)
    undo.click(**_event(corrections.remove_last, [saved], [saved, listed]))
    for name, button in downloads.items():
        file = [file_name, file_content]
        packed = button.click(**_event(partial(corrections.download, name), [saved], file))
        packed.success(None, file, js=_SAVE_FILE)


def _scripted(name: str, **properties: Any) -> gr.HTML:
    return gr.HTML(
        "",
        html_template=(_FILES / f"{name}.html").read_text("utf-8"),
        js_on_load=(_FILES / f"{name}.js").read_text("utf-8"),
        apply_default_css=False,
        padding=False,
        elem_id=name,
        **properties,
    )


def _view(elem_id: str | None = None) -> gr.HTML:
    return gr.HTML("", js_on_load=None, apply_default_css=False, padding=False, elem_id=elem_id)


def _line(label: str, hint: str, limit: int) -> gr.Textbox:
    name = label.lower().replace(" ", "-")
    return gr.Textbox(label=label, placeholder=hint, max_lines=1, max_length=limit, elem_id=name)


def _event(
    action: Callable[..., Any], inputs: Sequence[Any], outputs: Sequence[Any]
) -> dict[str, Any]:
    wiring = {"fn": action, "inputs": list(inputs), "outputs": list(outputs)}
    return wiring | {"queue": False, "show_progress": "hidden", "api_visibility": "private"}
