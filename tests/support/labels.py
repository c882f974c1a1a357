"""Builders of annotated datasets, in the layouts that labelling tools export."""

import numpy as np
from PIL import Image

IMAGE = np.full((120, 160, 3), 128, np.uint8)
BOX = (40, 30, 80, 90)


def write_files(directory, files):
    """Write `files`, a mapping of relative path to image, text or bytes; return `directory`."""
    for name, content in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            Image.fromarray(content).save(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def make_voc_xml(box=BOX, name="Bell Pepper", size=(160, 120)):
    return f"""<annotation>
    <folder>shop</folder>
    <filename>1.jpg</filename>
    <path>C:\\Users\\店\\shop\\1.jpg</path>
    <source><database>Unknown</database></source>
    <size><width>{size[0]}</width><height>{size[1]}</height><depth>3</depth></size>
    <object>
        <name>{name}</name>
        <difficult>1</difficult>
        <bndbox>
            <xmin>{box[0]}</xmin><ymin>{box[1]}</ymin><xmax>{box[2]}</xmax><ymax>{box[3]}</ymax>
        </bndbox>
    </object>
</annotation>
"""


def make_platter_image(position_index, color=(200, 60, 40)):
    """Return a fixed background with a 30 px square at grid position 0 to 164."""
    image = np.random.default_rng(0).integers(150, 190, (12, 16, 1), np.uint8)
    image = image.repeat(20, 0).repeat(20, 1).repeat(3, 2)
    top, left = 20 * (position_index // 15), 20 * (position_index % 15)
    image[top : top + 30, left : left + 30] = color
    return image
