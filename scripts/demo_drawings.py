"""Cartoon characters, props and scenes for the demo memes.

A character stands on (0, 0), faces right and is about 100 units tall, with y pointing up.
A scene spans 0 to 100 on both axes, at any aspect ratio.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from PIL import ImageDraw

Point = tuple[float, float]
Mood = Literal["happy", "angry", "sad", "smug", "shocked", "sleepy"]

INK = "#2b2436"
WHITE = "#ffffff"
SKIN = "#f6c9a0"
BROWN = "#96643c"
GOLD = "#ffcd3c"
RED = "#e2493f"
PINK = "#f79cab"
ORANGE = "#f59a3b"
STEEL = "#b9c5d3"
SLATE = "#6f7d96"
BLUE = "#4783d1"
LEAF = "#58ad52"
PURPLE = "#8760b8"


def pair_coordinates(coordinates: Sequence[float]) -> list[Point]:
    return list(zip(coordinates[::2], coordinates[1::2], strict=True))


def round_corners(path: list[Point], is_closed: bool) -> list[Point]:
    """Chaikin's corner cutting, which turns a few control points into a smooth curve."""
    for _ in range(4):
        smoothed_path = [
            (ax + (bx - ax) * fraction, ay + (by - ay) * fraction)
            for (ax, ay), (bx, by) in pairwise([*path, path[0]] if is_closed else path)
            for fraction in (0.25, 0.75)
        ]
        path = smoothed_path if is_closed else [path[0], *smoothed_path, path[-1]]
    return path


@dataclass(frozen=True)
class Pen:
    """Draws outlined shapes in local coordinates. Paths are flat: x, y, x, y and so on."""

    canvas: ImageDraw.ImageDraw
    origin: Point
    x_scale: float
    y_scale: float
    outline: float = 1.3

    def transform_origin(self, x: float, y: float, scale: float = 1) -> Pen:
        return replace(
            self,
            origin=self._convert_to_pixel((x, y)),
            x_scale=self.x_scale * scale,
            y_scale=self.y_scale * scale,
            outline=self.outline / scale,
        )

    def get_mirrored_pair(self) -> tuple[Pen, Pen]:
        return self, replace(self, x_scale=-self.x_scale)

    def remove_outline(self) -> Pen:
        return replace(self, outline=0)

    def draw_polygon(self, fill: str, *path: float) -> None:
        self._fill_path(pair_coordinates(path), fill)

    def draw_rounded_polygon(self, fill: str, *path: float) -> None:
        self._fill_path(round_corners(pair_coordinates(path), is_closed=True), fill)

    def draw_rectangle(self, fill: str, left: float, bottom: float, right: float, top: float) -> None:
        self.draw_polygon(fill, left, bottom, right, bottom, right, top, left, top)

    def draw_ellipse(
        self, fill: str, x: float, y: float, x_radius: float, y_radius: float | None = None
    ) -> None:
        # Without `y_radius`, the result is a circle even if `x_scale` and `y_scale` differ.
        y_radius = y_radius or x_radius * abs(self.x_scale) / self.y_scale
        angles = [math.tau * step / 64 for step in range(64)]
        self._fill_path(
            [(x + x_radius * math.cos(angle), y + y_radius * math.sin(angle)) for angle in angles], fill
        )

    def draw_curve(self, *path: float, colour: str = INK, width: float = 1.3) -> None:
        self._stroke_path(round_corners(pair_coordinates(path), is_closed=False), colour, width)

    def draw_outlined_curve(self, fill: str, width: float, *path: float) -> None:
        self.draw_curve(*path, width=width + 2 * self.outline)
        self.draw_curve(*path, colour=fill, width=width)

    def _convert_to_pixel(self, point: Point) -> Point:
        return self.origin[0] + point[0] * self.x_scale, self.origin[1] - point[1] * self.y_scale

    def _fill_path(self, path: list[Point], fill: str) -> None:
        self.canvas.polygon([self._convert_to_pixel(point) for point in path], fill=fill)
        if self.outline:
            self._stroke_path([*path, path[0]], INK, self.outline)

    def _stroke_path(self, path: list[Point], colour: str, width: float) -> None:
        pixels = [self._convert_to_pixel(point) for point in path]
        thickness = width * self.y_scale
        self.canvas.line(pixels, fill=colour, width=round(thickness))
        # Pillow has no round caps, and its own joints leave gaps on thick lines.
        for pixel in pixels:
            self.canvas.circle(pixel, thickness / 2, fill=colour)


CharacterRenderer = Callable[[Pen, Mood], None]
PropRenderer = Callable[[Pen], None]
SceneRenderer = Callable[[Pen], None]


def draw_eyes(pen: Pen, mood: Mood, gap: float = 7) -> None:
    brow_inner, brow_outer = {"angry": (3.5, 8.5), "sad": (9, 6), "smug": (3.5, 4.5)}.get(mood, (0, 0))
    for direction, side_pen in zip((1, -1), pen.get_mirrored_pair(), strict=True):
        if mood == "sleepy":
            side_pen.draw_curve(gap - 4, 0, gap, -4, gap + 4, 0)
            continue
        side_pen.draw_ellipse(WHITE, gap, 0, 4.6, 3.6 if mood == "smug" else 5.4)
        side_pen.remove_outline().draw_ellipse(INK, gap + direction, -0.3, 1.3 if mood == "shocked" else 2.4)
        side_pen.remove_outline().draw_ellipse(WHITE, gap + direction * 1.8, 0.7, 0.7)
        if brow_inner:
            side_pen.draw_curve(gap - 4.5, brow_inner, gap + 4.5, brow_outer, width=2)
    if mood == "sad":
        pen.draw_rounded_polygon("#8fd8ff", -gap - 3, -3, -gap - 7, -12, -gap + 1, -12)


def draw_mouth(pen: Pen, mood: Mood) -> None:
    if mood == "happy":
        pen.draw_rounded_polygon("#8c2f3f", -8, 2, 0, 1, 8, 2, 4, -5, -4, -5)
        pen.remove_outline().draw_ellipse(PINK, 0, -3, 2.6, 1.4)
    elif mood == "shocked":
        pen.draw_ellipse("#8c2f3f", 0, -1, 2.8, 3.6)
    elif mood == "smug":
        pen.draw_curve(-5, 0, 2, -3, 7, 2)
    elif mood == "sleepy":
        pen.draw_curve(-3, 0, 0, -2, 3, 0)
    else:
        pen.draw_curve(-5, -3, 0, 2, 5, -3)


def draw_face(pen: Pen, mood: Mood) -> None:
    draw_eyes(pen.transform_origin(0, 3), mood)
    draw_mouth(pen.transform_origin(0, -9), mood)


def draw_body(pen: Pen, mood: Mood, coat_colour: str, trouser_colour: str, hand_colour: str) -> None:
    hand_x, hand_y = (30, 58) if mood in ("happy", "shocked") else (25, 27)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_outlined_curve(trouser_colour, 9, 8, 26, 8, 7)
        side_pen.draw_ellipse("#4d4152", 10, 3.5, 8, 4)
        side_pen.draw_outlined_curve(coat_colour, 7, 12, 48, 26, 42, hand_x, hand_y)
        side_pen.draw_ellipse(hand_colour, hand_x, hand_y, 4.5)
    pen.draw_rounded_polygon(coat_colour, -15, 56, 15, 56, 20, 26, 18, 18, -18, 18, -20, 26)


def draw_human_head(pen: Pen, mood: Mood) -> None:
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_ellipse(SKIN, 18, 68, 3.5)
    pen.draw_ellipse(SKIN, 0, 69, 18)
    draw_face(pen.transform_origin(1, 67, 0.9), mood)
    pen.draw_curve(1, 66, 4, 63, 1, 63, width=1)


def draw_gardener(pen: Pen, mood: Mood) -> None:
    pen.draw_outlined_curve(BROWN, 2, -27, 2, -27, 78)
    pen.draw_rounded_polygon(STEEL, -35, 74, -19, 74, -19, 90, -27, 98, -35, 90)
    draw_body(pen, mood, RED, BLUE, SKIN)
    pen.draw_polygon(BLUE, -9, 46, 9, 46, 10, 34, 18, 31, 15, 19, -15, 19, -18, 31, -10, 34)
    pen.draw_rectangle("#77a9e6", -5, 32, 5, 40)
    draw_human_head(pen, mood)
    pen.draw_ellipse("#efcf7c", 0, 85, 29, 5)
    pen.draw_rounded_polygon("#efcf7c", -16, 84, -15, 101, 15, 101, 16, 84, 0, 84)
    pen.draw_outlined_curve(LEAF, 2.5, -14, 88, 0, 86, 14, 88)


def draw_firefighter(pen: Pen, mood: Mood) -> None:
    draw_body(pen, mood, "#3d4c70", "#3d4c70", GOLD)
    pen.draw_rectangle(GOLD, -18, 26, 18, 31)
    pen.draw_rectangle(GOLD, -16, 39, 16, 43)
    pen.draw_curve(0, 19, 0, 52)
    draw_human_head(pen, mood)
    pen.draw_rounded_polygon(RED, -21, 80, -18, 101, 18, 101, 21, 80, 0, 80)
    pen.draw_ellipse(RED, 0, 83, 26, 3.5)
    pen.draw_polygon(GOLD, -5, 98, 5, 98, 5, 91, 0, 87, -5, 91)


def draw_mayor(pen: Pen, mood: Mood) -> None:
    draw_body(pen, mood, PURPLE, SLATE, SKIN)
    pen.draw_polygon(WHITE, -8, 53, 8, 53, 0, 35)
    pen.draw_outlined_curve(GOLD, 2, -12, 50, 0, 24, 12, 50)
    pen.draw_ellipse(GOLD, 0, 32, 5)
    draw_human_head(pen, mood)
    for side_pen in pen.transform_origin(1, 0).get_mirrored_pair():
        side_pen.draw_rounded_polygon("#dedbe2", -1, 65, 7, 65, 17, 63, 10, 58, -1, 61)
    pen.draw_polygon("#443c54", -13, 84, 13, 84, 15, 106, -15, 106)
    pen.draw_rectangle(RED, -13, 85, 13, 91)
    pen.draw_ellipse("#443c54", 0, 84, 23, 3)


def draw_knight(pen: Pen, mood: Mood) -> None:
    pen.draw_polygon("#eef4fa", 27, 58, 27, 92, 30, 99, 33, 92, 33, 58)
    pen.draw_outlined_curve(BROWN, 3, 30, 58, 29, 30)
    pen.draw_outlined_curve(GOLD, 3, 22, 62, 38, 62)
    draw_body(pen, mood, STEEL, SLATE, SLATE)
    pen.draw_rounded_polygon(RED, 3, 86, 2, 106, -18, 106, -28, 88, -10, 97)
    pen.draw_ellipse(STEEL, 0, 70, 20)
    pen.draw_ellipse(SKIN, 1, 66, 15, 13.5)
    draw_face(pen.transform_origin(1, 67, 0.82), mood)
    pen.draw_polygon(SLATE, -19, 78, 21, 78, 15, 87, -14, 87)
    for x in (-9, -3, 3, 9):
        pen.draw_curve(x, 80, x, 85)
    pen.draw_polygon(BLUE, -26, 47, 0, 47, -1, 26, -13, 15, -25, 26)
    pen.draw_polygon(GOLD, -13, 42, -6, 33, -13, 23, -20, 33)


def draw_robot(pen: Pen, mood: Mood) -> None:
    draw_body(pen, mood, STEEL, SLATE, ORANGE)
    pen.draw_rectangle(STEEL, -18, 19, 18, 54)
    pen.draw_rectangle(SLATE, -12, 30, 12, 46)
    for x, colour in ((-7, RED), (0, GOLD), (7, LEAF)):
        pen.draw_ellipse(colour, x, 38, 2.6)
    pen.draw_curve(0, 86, 0, 98, width=2)
    pen.draw_ellipse(RED, 0, 98, 4)
    pen.draw_rectangle(ORANGE, -26, 65, 26, 77)
    pen.draw_rectangle(STEEL, -22, 54, 22, 89)
    pen.draw_rectangle("#c9f5f0", -18, 57, 18, 85)
    draw_face(pen.transform_origin(0, 72, 0.9), mood)


def draw_goblin(pen: Pen, mood: Mood) -> None:
    green = "#92c152"
    draw_body(pen, mood, BROWN, green, green)
    pen.draw_rectangle("#5c4030", -18, 27, 18, 32)
    pen.draw_rectangle(GOLD, -3, 26, 3, 33)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_polygon(green, 16, 78, 43, 85, 32, 67, 18, 61)
        side_pen.remove_outline().draw_polygon(PINK, 22, 75, 36, 80, 24, 67)
    pen.draw_polygon("#5c4030", -8, 84, -8, 96, -2, 89, 2, 99, 5, 89, 11, 94, 8, 84)
    pen.draw_ellipse(green, 0, 69, 22, 19)
    draw_face(pen.transform_origin(1, 69), mood)
    pen.draw_rounded_polygon("#7aa843", -2, 70, 14, 64, -2, 62)
    for side_pen in pen.transform_origin(1, 0).get_mirrored_pair():
        side_pen.draw_polygon(WHITE, 7, 56, 10, 62, 11, 56)


def draw_martian(pen: Pen, mood: Mood) -> None:
    mint = "#7fe3b4"
    draw_body(pen, mood, "#e6e2f5", PURPLE, mint)
    pen.draw_ellipse(ORANGE, 0, 37, 6)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_outlined_curve(mint, 2, 9, 86, 11, 98, 18, 101)
        side_pen.draw_ellipse(PINK, 18, 101, 4)
    pen.draw_rounded_polygon(mint, -28, 92, 28, 92, 25, 64, 8, 49, -8, 49, -25, 64)
    draw_eyes(pen.transform_origin(0, 74, 1.35), mood)
    draw_mouth(pen.transform_origin(0, 59, 0.8), mood)


def draw_snail(pen: Pen, mood: Mood) -> None:
    flesh = "#d9dd8f"
    pen.draw_outlined_curve(flesh, 3, 28, 45, 24, 64)
    pen.draw_outlined_curve(flesh, 3, 38, 45, 42, 64)
    pen.draw_rounded_polygon(flesh, -62, 0, -20, 0, 44, -1, 46, 22, 50, 54, 18, 54, 20, 20, -30, 16)
    pen.draw_ellipse("#d9884a", -10, 36, 29)
    spiral: list[float] = []
    for step in range(30):
        spiral += (-10 + 0.9 * step * math.cos(step / 2), 36 + 0.9 * step * math.sin(step / 2))
    pen.draw_curve(*spiral, colour="#824322", width=2.2)
    draw_eyes(pen.transform_origin(33, 66, 1.3), "smug" if mood == "sleepy" else mood)
    draw_mouth(pen.transform_origin(34, 39), mood)


def draw_sitting_pet(pen: Pen, fur_colour: str, belly_colour: str) -> None:
    pen.draw_outlined_curve(fur_colour, 6, -16, 8, -42, 8, -32, 32, -40, 44)
    pen.draw_rounded_polygon(fur_colour, -15, 56, 15, 56, 29, 8, 18, 0, -18, 0, -29, 8)
    pen.remove_outline().draw_ellipse(belly_colour, 0, 25, 12, 19)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_ellipse(belly_colour, 11, 4, 8, 5)


def draw_cat(pen: Pen, mood: Mood) -> None:
    draw_sitting_pet(pen, ORANGE, "#ffe8c7")
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_polygon(ORANGE, 5, 80, 24, 96, 25, 68)
        side_pen.remove_outline().draw_polygon(PINK, 12, 80, 21, 89, 22, 74)
    pen.draw_ellipse(ORANGE, 0, 63, 27, 22)
    for x in (-5, 0, 5):
        pen.draw_curve(x, 83, x, 79, colour="#b9641c", width=2)
    draw_face(pen.transform_origin(0, 62, 1.15), mood)
    pen.draw_polygon(PINK, -2.5, 59, 2.5, 59, 0, 56)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_curve(17, 58, 35, 61, width=0.9)
        side_pen.draw_curve(17, 54, 34, 51, width=0.9)


def draw_dog(pen: Pen, mood: Mood) -> None:
    draw_sitting_pet(pen, "#d1a06b", "#fff2dd")
    pen.draw_outlined_curve(RED, 4, -15, 46, 0, 38, 15, 46)
    pen.draw_ellipse(GOLD, 0, 36, 3.5)
    pen.draw_ellipse("#d1a06b", 0, 67, 23)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_rounded_polygon("#73492c", 11, 91, 31, 87, 37, 54, 22, 52, 21, 76)
    pen.draw_ellipse("#fff2dd", 0, 56, 14, 11)
    draw_eyes(pen.transform_origin(0, 73, 1.1), mood)
    draw_mouth(pen.transform_origin(0, 53), mood)
    pen.draw_ellipse(INK, 0, 62, 4.5, 3)


def draw_pigeon(pen: Pen, mood: Mood) -> None:
    feathers = "#a7b1c9"
    for x in (-4, 10):
        pen.draw_outlined_curve(PINK, 2, x, 22, x, 1)
        pen.draw_outlined_curve(PINK, 2, x - 4, 1, x + 7, 1)
    pen.draw_polygon(SLATE, -20, 42, -52, 46, -48, 32, -18, 24)
    pen.draw_ellipse(feathers, 0, 37, 31, 22)
    pen.draw_outlined_curve("#5cb5a2", 22, 15, 52, 17, 64)
    pen.draw_rounded_polygon("#8590ad", 14, 46, -12, 56, -40, 32, 4, 22)
    for x in (-14, -7):
        pen.draw_curve(x, 45, x - 4, 38, x - 1, 33, width=2)
    pen.draw_ellipse(feathers, 18, 73, 17)
    pen.draw_polygon(GOLD, 27, 70, 45, 65, 27, 61)
    draw_eyes(pen.transform_origin(19, 76, 0.95), mood, gap=6)


def draw_dragon(pen: Pen, mood: Mood) -> None:
    scales = "#e0605a"
    pen.draw_polygon(ORANGE, -62, 26, -60, 42, -48, 30)
    pen.draw_outlined_curve(scales, 8, -14, 14, -48, 4, -55, 28)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_polygon(PURPLE, 12, 46, 36, 76, 54, 46, 41, 50, 36, 38, 28, 43, 18, 30)
    pen.draw_ellipse(scales, 0, 31, 23, 29)
    pen.draw_ellipse("#ffe3a1", 1, 27, 14, 21)
    for y in (17, 26, 35):
        pen.draw_curve(-9, y, 1, y - 3, 11, y, colour="#d4a850")
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_ellipse(scales, 16, 4, 10, 5)
        side_pen.draw_outlined_curve(scales, 6, 20, 43, 22, 33, 14, 32)
        side_pen.draw_polygon("#fff2dd", 6, 86, 18, 102, 16, 81)
    pen.draw_ellipse(scales, 0, 73, 19, 17)
    pen.draw_ellipse("#f08b7d", 6, 62, 21, 11)
    draw_eyes(pen.transform_origin(1, 79, 0.95), mood)
    draw_mouth(pen.transform_origin(7, 59, 0.9), mood)
    for x in (8, 17):
        pen.draw_ellipse(INK, x, 67, 1)


def draw_lettuce(pen: Pen) -> None:
    for x, y in ((-26, 26), (26, 26), (-17, 47), (17, 47), (0, 54)):
        pen.draw_ellipse(LEAF, x, y, 22)
    pen.draw_ellipse("#b5e57c", 0, 29, 28)
    pen.draw_curve(0, 3, 2, 26, -2, 48, colour=LEAF, width=2.5)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_curve(0, 14, 12, 22, 17, 36, colour=LEAF, width=2.5)


def draw_salt_shaker(pen: Pen) -> None:
    pen.draw_ellipse(STEEL, 0, 72, 18, 19)
    pen.draw_polygon(WHITE, -25, 0, 25, 0, 18, 70, -18, 70)
    for x, y in ((-8, 79), (0, 84), (8, 79)):
        pen.draw_ellipse(INK, x, y, 1.2)
    pen.draw_curve(9, 47, -9, 52, -11, 37, 11, 32, 9, 16, -10, 21, colour=BLUE, width=5)


def draw_money_bag(pen: Pen) -> None:
    pen.draw_polygon("#d6b577", -8, 62, -20, 86, 0, 80, 20, 86, 8, 62)
    pen.draw_rounded_polygon("#d6b577", -12, 70, 12, 70, 46, 26, 36, -1, -36, -1, -46, 26)
    pen.draw_outlined_curve(RED, 4, -12, 67, 12, 67)
    pen.draw_curve(9, 43, -9, 47, -11, 34, 11, 30, 9, 16, -10, 20, width=3.5)
    pen.draw_curve(0, 12, 0, 51, width=2.5)
    for x in (-44, 34, 50):
        pen.draw_ellipse(GOLD, x, 7, 9)


def draw_cake(pen: Pen) -> None:
    pen.draw_ellipse(WHITE, 0, 4, 50, 7)
    pen.draw_rectangle(PINK, -38, 5, 38, 48)
    pen.draw_rectangle(BROWN, -38, 18, 38, 26)
    pen.draw_outlined_curve(WHITE, 9, -36, 47, 36, 47)
    for x in (-20, 0, 20):
        pen.draw_rectangle(BLUE, x - 3, 52, x + 3, 72)
        pen.draw_rounded_polygon(GOLD, x, 94, x - 8, 73, x + 8, 73)


def draw_coffee(pen: Pen) -> None:
    pen.draw_outlined_curve(WHITE, 6, 24, 44, 48, 46, 48, 14, 24, 14)
    pen.draw_polygon(WHITE, -24, 0, 24, 0, 28, 54, -28, 54)
    pen.draw_ellipse("#5c4030", 0, 54, 28, 7)
    pen.draw_ellipse(RED, 0, 24, 10)
    for x in (-12, 10):
        pen.draw_curve(x, 66, x + 9, 77, x - 7, 87, x + 2, 98, colour=WHITE, width=4)


def draw_cardboard_box(pen: Pen) -> None:
    pen.draw_rectangle("#d2a263", -48, 0, 48, 46)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_polygon("#e6bd85", 48, 46, 68, 30, 62, 24, 48, 36)
    pen.draw_rectangle("#f3e2bd", -7, 26, 7, 46)


def draw_ball(pen: Pen) -> None:
    pen.draw_ellipse("#dcef4f", 0, 40, 40)
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_curve(25, 67, 3, 40, 25, 13, colour=WHITE, width=5)


def draw_dustbin(pen: Pen) -> None:
    pen.draw_polygon(STEEL, -25, 0, 25, 0, 31, 68, -31, 68)
    for x in (-15, 0, 15):
        pen.draw_curve(x, 9, x * 1.2, 58, colour=SLATE, width=2.5)
    pen.draw_outlined_curve(SLATE, 3, -9, 74, 0, 90, 9, 74)
    pen.draw_outlined_curve(SLATE, 7, -32, 71, 32, 71)


def draw_saucer(pen: Pen) -> None:
    for side_pen in pen.get_mirrored_pair():
        side_pen.draw_outlined_curve(SLATE, 3, 24, 24, 36, 1)
    pen.draw_ellipse("#bdeeff", 0, 46, 26)
    pen.draw_ellipse(STEEL, 0, 32, 58, 15)
    for x in (-38, -13, 13, 38):
        pen.draw_ellipse(GOLD, x, 31, 4.5)


def draw_tree(pen: Pen) -> None:
    pen.draw_polygon(BROWN, -8, 0, 8, 0, 5, 60, -5, 60)
    for x, y in ((-19, 64), (19, 64), (0, 80)):
        pen.draw_ellipse(LEAF, x, y, 20)
    pen.remove_outline().draw_ellipse(LEAF, 0, 65, 19)
    for x, y in ((-22, 62), (3, 86), (20, 66), (-3, 68)):
        pen.draw_ellipse(RED, x, y, 3)


def draw_sky(pen: Pen, colour: str, cloud_colour: str) -> None:
    pen.draw_rectangle(colour, 0, 0, 100, 100)
    for x, y in ((14, 72), (82, 80)):
        for offset, radius in ((-6, 4), (0, 6), (6, 4)):
            pen.draw_ellipse(cloud_colour, x + offset, y, radius)


def draw_garden(pen: Pen) -> None:
    draw_sky(pen, "#a8defa", WHITE)
    pen.draw_rectangle("#e8dcc2", 0, 42, 100, 45)
    for x in range(1, 100, 8):
        pen.draw_polygon("#fff8e8", x, 30, x, 50, x + 2.5, 54, x + 5, 50, x + 5, 30)
    pen.draw_rectangle("#86cb68", 0, 0, 100, 34)
    for index, x in enumerate(range(4, 100, 13)):
        pen.draw_ellipse((PINK, WHITE)[index % 2], x, 31 - index % 3, 1.4)
        pen.draw_ellipse(GOLD, x, 31 - index % 3, 0.6)


def draw_living_room(pen: Pen) -> None:
    pen.draw_rectangle("#f8dcae", 0, 0, 100, 100)
    for x in range(0, 100, 12):
        pen.draw_rectangle("#f3d09a", x, 0, x + 6, 100)
    pen.draw_rectangle(WHITE, 66, 48, 94, 78)
    for x in (68, 81):
        for y in (50, 64):
            pen.draw_rectangle("#a8defa", x, y, x + 11, y + 12)
    pen.draw_rectangle(WHITE, 0, 33, 100, 36)
    pen.draw_rectangle("#b9835a", 0, 0, 100, 33)
    pen.draw_ellipse("#5fa6a8", 50, 21, 45, 9)


def draw_town(pen: Pen) -> None:
    draw_sky(pen, "#bfe3f7", WHITE)
    for index, wall_colour in enumerate(("#f2bfb0", "#f6e2a8", "#c3d9bd", "#d3c6ea", "#f5cda3")):
        left, roof_y = index * 20, 56 + index * 7 % 12
        pen.draw_rectangle(wall_colour, left, 30, left + 20, roof_y)
        pen.draw_polygon("#bd8882", left, roof_y, left + 10, roof_y + 9, left + 20, roof_y)
        for x in (left + 4, left + 12):
            for y in (38, 48):
                pen.draw_rectangle("#fffaf0", x, y, x + 4, y + 6)
    pen.draw_rectangle("#d9d5d0", 0, 29, 100, 33)
    pen.draw_rectangle("#a3a2ad", 0, 0, 100, 29)


def draw_castle(pen: Pen) -> None:
    draw_sky(pen, "#ffd9ad", "#fff3df")
    pen.draw_rectangle("#c7bfd1", 34, 30, 66, 55)
    for left in (28, 60):
        pen.draw_rectangle("#b3aac2", left, 30, left + 12, 62)
        pen.draw_polygon("#c97c86", left - 2, 62, left + 6, 74, left + 14, 62)
        pen.draw_ellipse("#756b8a", left + 6, 54, 1.6, 3)
    pen.draw_ellipse("#756b8a", 50, 35, 5, 12)
    pen.draw_ellipse("#93c46f", 50, 0, 95, 36)


def draw_swamp(pen: Pen) -> None:
    draw_sky(pen, "#6e9c9c", "#8db5b0")
    for x in (4, 27, 70, 94):
        pen.draw_polygon("#517a78", x - 4, 30, x - 1.5, 100, x + 1.5, 100, x + 4, 30)
        pen.draw_curve(x, 58, x + 7, 64, x + 9, 76, colour="#517a78", width=1.6)
    pen.draw_rectangle("#5e7347", 0, 0, 100, 34)
    pen.draw_ellipse("#6fa596", 78, 28, 24, 4)


def draw_outer_space(pen: Pen) -> None:
    pen.draw_rectangle("#332d63", 0, 0, 100, 100)
    for index in range(45):
        pen.draw_ellipse("#fff3c4", index * 37 % 101, 35 + index * index * 7 % 65, 0.25 + index % 3 * 0.1)
    pen.draw_ellipse("#66b1ee", 86, 68, 7)
    pen.draw_ellipse("#86cb68", 84, 69, 3)
    pen.draw_ellipse("#86cb68", 89, 66, 2)
    pen.draw_ellipse("#d97d55", 50, 0, 95, 36)
    for x, y in ((12, 24), (52, 30), (88, 20)):
        pen.draw_ellipse("#b8613f", x, y, 7, 1.8)
