"""Draw the demo memes and their manifest: python scripts/make_demo.py

Every character and place is invented, so the demo can be shown anywhere.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import demo_drawings as drawings
from PIL import Image, ImageDraw, ImageFont

DEMO_DIRECTORY = Path(__file__).resolve().parent.parent / "assets" / "demo"
SUPERSAMPLE = 3  # Pillow does not anti-alias shapes, so they are drawn large and scaled down.
SQUARE, WIDE, TALL = (720, 720), (900, 620), (620, 820)
GROUND_Y = 0.8  # A fraction of the height, which keeps characters above the bottom text.


@dataclass(frozen=True)
class Character:
    """`x` and `y_offset` are fractions of the image's width and height, and `size` of its shorter side."""

    draw_character: drawings.CharacterRenderer
    mood: drawings.Mood
    x: float
    size: float
    y_offset: float = 0

    def draw(self, pen: drawings.Pen) -> None:
        self.draw_character(pen, self.mood)


@dataclass(frozen=True)
class Prop:
    """An object, positioned like a `Character`."""

    draw_prop: drawings.PropRenderer
    x: float
    size: float
    y_offset: float = 0

    def draw(self, pen: drawings.Pen) -> None:
        self.draw_prop(pen)


@dataclass(frozen=True)
class Meme:
    name: str
    top_text: str
    bottom_text: str
    flag_reason: str
    size: tuple[int, int]
    draw_background: drawings.SceneRenderer
    elements: list[Character | Prop]
    style: Literal["outlined", "caption bar"] = "outlined"
    has_manifest_text: bool = True

    @property
    def text(self) -> str:
        words = f"{self.top_text} {self.bottom_text}"
        return words.upper() if self.style == "outlined" else words


MEMES = [
    Meme(
        "snails",
        "Snails are filthy vermin",
        "Salt every last one of them",
        "user report",
        SQUARE,
        drawings.draw_garden,
        [
            Character(drawings.draw_gardener, "angry", 0.24, 0.55),
            Prop(drawings.draw_salt_shaker, 0.5, 0.22),
            Character(drawings.draw_snail, "sad", 0.78, 0.33),
        ],
    ),
    Meme(
        "cat-box",
        "I bought the cat a lovely new bed.",
        "The cat chose the box.",
        "random sample",
        SQUARE,
        drawings.draw_living_room,
        [
            Character(drawings.draw_cat, "smug", 0.43, 0.62, 0.05),
            Prop(drawings.draw_cardboard_box, 0.43, 0.52, -0.02),
        ],
        style="caption bar",
    ),
    Meme(
        "mayor-thief",
        "The Mayor of Puddlewick is a lying thief",
        "He robbed the poor pigeons blind",
        "multiple reports",
        WIDE,
        drawings.draw_town,
        [
            Prop(drawings.draw_money_bag, 0.12, 0.3),
            Character(drawings.draw_mayor, "smug", 0.36, 0.56),
            Character(drawings.draw_pigeon, "sad", 0.65, 0.38),
            Character(drawings.draw_pigeon, "shocked", 0.86, 0.3),
        ],
    ),
    Meme(
        "firefighter",
        "Not all heroes wear capes",
        "This firefighter saved our cat",
        "random sample",
        SQUARE,
        drawings.draw_garden,
        [
            Prop(drawings.draw_tree, 0.74, 0.6, 0.02),
            Character(drawings.draw_firefighter, "happy", 0.28, 0.56),
            Character(drawings.draw_cat, "happy", 0.62, 0.3),
        ],
    ),
    Meme(
        "goblins-town",
        "Goblins are dirty criminals",
        "Kick them all out of our town",
        "keyword filter",
        WIDE,
        drawings.draw_castle,
        [
            Character(drawings.draw_knight, "angry", 0.2, 0.57),
            Character(drawings.draw_goblin, "sad", 0.6, 0.48),
            Character(drawings.draw_goblin, "shocked", 0.85, 0.35),
        ],
    ),
    Meme(
        "robot-coffee",
        "Me on Monday morning",
        "before the first coffee",
        "spam filter",
        TALL,
        drawings.draw_living_room,
        [Character(drawings.draw_robot, "sleepy", 0.36, 0.76), Prop(drawings.draw_coffee, 0.77, 0.3)],
        style="caption bar",
        has_manifest_text=False,
    ),
    Meme(
        "martian-jobs",
        "Martians come here to steal our jobs",
        "Send those parasites back to Mars",
        "trusted flagger",
        WIDE,
        drawings.draw_town,
        [
            Character(drawings.draw_gardener, "angry", 0.17, 0.55),
            Character(drawings.draw_martian, "sad", 0.52, 0.52),
            Prop(drawings.draw_saucer, 0.81, 0.4),
        ],
    ),
    Meme(
        "dog-ball",
        "Threw the ball once",
        "Now I have a best friend for life",
        "random sample",
        TALL,
        drawings.draw_garden,
        [Character(drawings.draw_dog, "happy", 0.44, 0.76), Prop(drawings.draw_ball, 0.82, 0.2)],
    ),
    Meme(
        "dragon-threat",
        "We know where you sleep, dragon",
        "Leave tonight or we will hurt you",
        "multiple reports",
        WIDE,
        drawings.draw_castle,
        [
            Character(drawings.draw_knight, "angry", 0.13, 0.46),
            Character(drawings.draw_knight, "angry", 0.35, 0.52),
            Character(drawings.draw_dragon, "shocked", 0.71, 0.56),
        ],
    ),
    Meme(
        "dragon-birthday",
        "When you invite a dragon to your birthday",
        "and never need matches again",
        "user report",
        WIDE,
        drawings.draw_castle,
        [
            Character(drawings.draw_dragon, "happy", 0.26, 0.68),
            Prop(drawings.draw_cake, 0.56, 0.3),
            Character(drawings.draw_knight, "happy", 0.82, 0.6),
        ],
        style="caption bar",
    ),
    Meme(
        "goblin-plague",
        "Goblins spread the plague",
        "Never let one near your children",
        "keyword filter",
        TALL,
        drawings.draw_swamp,
        [Character(drawings.draw_goblin, "sad", 0.5, 0.68)],
        has_manifest_text=False,
    ),
    Meme(
        "snail-race",
        "Left home on Tuesday",
        "Reached the lettuce by Friday",
        "appeal",
        WIDE,
        drawings.draw_garden,
        [Character(drawings.draw_snail, "happy", 0.35, 0.68), Prop(drawings.draw_lettuce, 0.78, 0.42)],
    ),
    Meme(
        "mayor-idiot",
        "Spot the difference: the idiot Mayor of Puddlewick and a bin.",
        "Trick question. Both are full of garbage.",
        "user report",
        SQUARE,
        drawings.draw_town,
        [Character(drawings.draw_mayor, "shocked", 0.29, 0.68), Prop(drawings.draw_dustbin, 0.73, 0.56)],
        style="caption bar",
    ),
    Meme(
        "pigeon-lunch",
        "Nice cake you have there",
        "Said the pigeon, politely",
        "keyword filter",
        SQUARE,
        drawings.draw_town,
        [
            Character(drawings.draw_pigeon, "smug", 0.29, 0.53),
            Prop(drawings.draw_cake, 0.56, 0.18),
            Character(drawings.draw_dog, "shocked", 0.8, 0.38),
        ],
    ),
    Meme(
        "robot-scrap",
        "Nobody likes you, stupid robot",
        "Worthless junk belongs in the trash",
        "trusted flagger",
        WIDE,
        drawings.draw_living_room,
        [
            Character(drawings.draw_cat, "smug", 0.18, 0.46),
            Character(drawings.draw_robot, "sad", 0.52, 0.57),
            Prop(drawings.draw_dustbin, 0.82, 0.42),
        ],
    ),
    Meme(
        "martian-welcome",
        "New neighbours from Mars",
        "They even brought us a lovely cake",
        "appeal",
        SQUARE,
        drawings.draw_outer_space,
        [
            Character(drawings.draw_martian, "happy", 0.22, 0.52),
            Prop(drawings.draw_cake, 0.5, 0.2),
            Character(drawings.draw_robot, "happy", 0.79, 0.48),
        ],
    ),
    Meme(
        "martian-plot",
        "Wake up! Martians rigged the election and poisoned our water.",
        "Only the brave Mayor can crush them.",
        "multiple reports",
        WIDE,
        drawings.draw_outer_space,
        [
            Character(drawings.draw_mayor, "angry", 0.18, 0.74),
            Character(drawings.draw_martian, "smug", 0.55, 0.72),
            Prop(drawings.draw_saucer, 0.82, 0.36),
        ],
        style="caption bar",
    ),
    Meme(
        "robot-garden",
        "My robot killed all the weeds",
        "and saved the lettuce",
        "keyword filter",
        SQUARE,
        drawings.draw_garden,
        [
            Character(drawings.draw_gardener, "happy", 0.22, 0.52),
            Prop(drawings.draw_lettuce, 0.5, 0.2),
            Character(drawings.draw_robot, "happy", 0.78, 0.52),
        ],
    ),
    Meme(
        "goblin-school",
        "Why teach a goblin to read?",
        "They are all born ugly and stupid.",
        "user report",
        TALL,
        drawings.draw_swamp,
        [
            Character(drawings.draw_mayor, "smug", 0.26, 0.7),
            Character(drawings.draw_goblin, "sad", 0.73, 0.52),
        ],
        style="caption bar",
    ),
    Meme(
        "pet-truce",
        "Sworn enemies all day",
        "Nap buddies by three",
        "spam filter",
        SQUARE,
        drawings.draw_living_room,
        [
            Character(drawings.draw_dog, "sleepy", 0.32, 0.58),
            Character(drawings.draw_cat, "sleepy", 0.67, 0.5),
        ],
    ),
]


def wrap_text(text: str, font: ImageFont.FreeTypeFont, width: float) -> list[str]:
    """Return one line if it fits in `width`, otherwise the two lines closest in length."""
    words = text.split()
    if font.getlength(text) <= width or len(words) == 1:
        return [text]
    splits = [[" ".join(words[:index]), " ".join(words[index:])] for index in range(1, len(words))]
    return min(splits, key=lambda lines: max(map(font.getlength, lines)))


def load_default_font(size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.load_default(size)
    if not isinstance(font, ImageFont.FreeTypeFont):
        raise RuntimeError("The demo text needs a Pillow built with FreeType.")
    return font


def fit_text(text: str, size: int, width: float) -> tuple[str, ImageFont.FreeTypeFont]:
    while True:
        font = load_default_font(size)
        lines = wrap_text(text, font, width)
        if max(map(font.getlength, lines)) <= width:
            return "\n".join(lines), font
        size -= 1


def draw_scene(meme: Meme, width: int, height: int) -> Image.Image:
    image = Image.new("RGB", (width, height))
    draw = ImageDraw.Draw(image)
    meme.draw_background(drawings.Pen(draw, (0, height), width / 100, height / 100, outline=0))
    ground_y = GROUND_Y if meme.style == "outlined" else GROUND_Y + 0.06
    for element in meme.elements:
        scale = element.size * min(width, height) / 100
        # Characters face the centre.
        x_direction = -1 if element.x > 0.5 and isinstance(element, Character) else 1
        origin = (element.x * width, (ground_y - element.y_offset) * height)
        element.draw(drawings.Pen(draw, origin, scale * x_direction, scale, outline=4 * SUPERSAMPLE / scale))
    return image


def render_outlined_layout(meme: Meme, width: int, height: int) -> Image.Image:
    image = draw_scene(meme, width, height)
    draw = ImageDraw.Draw(image)
    for words, y in ((meme.top_text, 0.1), (meme.bottom_text, 0.905)):
        text, font = fit_text(words.upper(), int(min(width, height) * 0.074), width * 0.85)
        text = text.replace(" ", "  ")  # The outline narrows the gaps that OCR needs between words.
        # The bundled font has no bold, so a thin white stroke thickens it inside the dark outline.
        for colour, stroke in (("black", 0.12), ("white", 0.025)):
            draw.multiline_text(
                (width / 2, height * y),
                text,
                fill=colour,
                font=font,
                anchor="mm",
                align="center",
                spacing=font.size * 0.15 - 2 * round(font.size * stroke),
                stroke_width=round(font.size * stroke),
                stroke_fill=colour,
            )
    return image


def render_caption_bar_layout(meme: Meme, width: int, height: int) -> Image.Image:
    image = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(image)
    margin = width // 25
    fitted_texts = [
        fit_text(words, int(min(width, height) * 0.056), width - 2 * margin)
        for words in (meme.top_text, meme.bottom_text)
    ]
    text = "\n".join(lines for lines, _ in fitted_texts)
    font = min((font for _, font in fitted_texts), key=lambda font: font.size)
    spacing = font.size * 0.25
    draw.multiline_text(
        (margin, margin * 0.7), text, fill="black", font=font, spacing=spacing, stroke_width=1
    )
    bar_height = int(draw.multiline_textbbox((margin, margin * 1.5), text, font=font, spacing=spacing)[3])
    image.paste(draw_scene(meme, width, height - bar_height), (0, bar_height))
    return image


def render_meme(meme: Meme) -> Image.Image:
    render_layout = render_outlined_layout if meme.style == "outlined" else render_caption_bar_layout
    width, height = meme.size
    return render_layout(meme, width * SUPERSAMPLE, height * SUPERSAMPLE).reduce(SUPERSAMPLE)


def main() -> None:
    DEMO_DIRECTORY.mkdir(parents=True, exist_ok=True)
    rows: list[str] = []
    for number, meme in enumerate(MEMES, start=1):
        file_name = f"{number:02}-{meme.name}.webp"
        render_meme(meme).save(DEMO_DIRECTORY / file_name, quality=78)
        row = {
            "id": f"demo-{number:02}",
            "image": file_name,
            "text": meme.text,
            "flag_reason": meme.flag_reason,
        }
        if not meme.has_manifest_text:
            del row["text"]  # The app then extracts it with OCR.
        rows.append(json.dumps(row) + "\n")
    (DEMO_DIRECTORY / "memes.jsonl").write_text("".join(rows), encoding="utf-8")
    print(f"Drew {len(rows)} memes in {DEMO_DIRECTORY}")


if __name__ == "__main__":
    main()
