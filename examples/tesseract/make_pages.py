"""Writes pictures of printed text to a folder, each with its text in a file beside it."""

import sys
from pathlib import Path

from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

PAGES = {
    "labels/crate": ("Sans", "Keep this side up\nStore below 25 degrees"),
    "notices/pump": ("Serif", "The pump stops when\nthe tank is full"),
}


def draw(text: str, font_name: str) -> Image.Image:
    font = ImageFont.truetype(Path(get_data_path(), "fonts/ttf", f"DejaVu{font_name}.ttf"), 28)
    page = Image.new("L", (500, 110), "white")
    ImageDraw.Draw(page).text((20, 20), text, "black", font, spacing=10)
    return page.rotate(0.5, Image.Resampling.BICUBIC, fillcolor="white")  # no scan is straight


def main(folder: Path) -> None:
    for name, (font_name, text) in PAGES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        draw(text, font_name).save(folder / f"{name}.png", dpi=(200, 200))
        (folder / f"{name}.txt").write_text(f"{text}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
