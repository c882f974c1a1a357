"""The detector's architecture and options, as stored under `design` in recipes and manifests."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict, Field, model_validator


class DetectorType(StrEnum):
    YOLOV3 = "yolov3"
    YOLOV3_TINY = "yolov3-tiny"
    YOLOV3_M = "yolov3-m"
    YOLOV3_LITE = "yolov3-lite"
    DEFAULT = "ours"
    PP_YOLO = "pp-yolo"
    FCOS = "fcos"
    FCOS_MOBILENET = "fcos-mobilenet"
    CORNERNET = "cornernet"
    CORNERNET_SQUEEZE = "cornernet-squeeze"


class Activation(StrEnum):
    GELU = "gelu"
    RELU6 = "relu6"
    LEAKY = "leaky"
    LATE_GELU = "late-gelu"
    """ReLU6 down to stride 8, where feature maps are largest; GELU in the later layers."""


class NmsMethod(StrEnum):
    SOFT = "soft"
    HARD = "hard"
    MATRIX = "matrix"


_PP_YOLO_REFINEMENTS = {
    **dict.fromkeys(["grid_sensitivity", "iou_aware", "spp", "coord_conv"], True),
    "suppression": NmsMethod.MATRIX,
}


class Architecture(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    network: DetectorType = DetectorType.DEFAULT
    activation: Activation | None = None
    """None selects the default activation of `network`."""
    grid_sensitivity: bool = True
    iou_aware: bool = False
    spp: bool = False
    coord_conv: bool = False
    suppression: NmsMethod = NmsMethod.SOFT
    pruning: float = Field(default=0.0, ge=0, le=0.9)
    """The fraction of each MobileNetV2 block's hidden channels that is removed."""
    hourglass_width: float = Field(default=1.0, gt=0, le=1)
    """A factor on the channel counts of the CornerNets."""

    @model_validator(mode="before")
    @classmethod
    def _add_pp_yolo_refinements(cls, fields: object) -> object:
        if isinstance(fields, dict) and fields.get("network") == DetectorType.PP_YOLO:
            return fields | _PP_YOLO_REFINEMENTS
        return fields

    def is_weight_compatible(self, other: "Architecture") -> bool:
        """Return whether weights trained for `other` can be loaded into this architecture."""
        ignored_fields = {"activation", "suppression", "pruning"}
        fields, other_fields = (value.model_dump(exclude=ignored_fields) for value in (self, other))
        return fields == other_fields and self.pruning >= other.pruning
