"""`kiosk recognize`: run recognition on image files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.output import JsonFlag, print_result
from kiosk.util.errors import KioskError

if TYPE_CHECKING:
    from kiosk.domain.recognition import Recognition

app = typer.Typer()


@app.command("recognize")
def recognize_images(
    image_paths: Annotated[list[Path], typer.Argument(metavar="PHOTO...")],
    as_json: JsonFlag = False,
) -> None:
    """Identify the produce in each photo."""
    from kiosk.cli.context import open_command_context
    from kiosk.vision.images import ImageError

    error_messages = []
    with open_command_context() as context:
        for image_path in image_paths:
            try:
                recognition = context.recognize_file(image_path)
            except ImageError as error:
                error_messages.append(str(error))
            else:
                _print_recognition(image_path, recognition, as_json)
    if error_messages:
        raise KioskError("\nkiosk: ".join(error_messages))


def _print_recognition(image_path: Path, recognition: "Recognition", as_json: bool) -> None:
    text = f"{image_path}: {recognition.verdict}"
    if top_candidates := recognition.candidates[:3]:
        scores = [f"{candidate.kind} {candidate.score:.0%}" for candidate in top_candidates]
        text += f" ({', '.join(scores)})"
    if recognition.unsold_kind:
        text += f"; it looks like {recognition.unsold_kind}, which is not on sale"
    print_result(
        as_json,
        text,
        photo=str(image_path),
        verdict=recognition.verdict,
        candidates=[
            {
                "kind": candidate.kind,
                "score": round(candidate.score, 4),
                "plus": candidate.plu_codes,
            }
            for candidate in recognition.candidates
        ],
        boxes=[
            {
                "kind": box.kind,
                "score": round(box.score, 4),
                "xyxy": [round(coordinate, 1) for coordinate in box.xyxy],
            }
            for box in recognition.boxes
        ],
        count=recognition.count,
        hand=recognition.has_hand,
        unsold=recognition.unsold_kind,
    )
