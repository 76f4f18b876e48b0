"""Summarises a dataset or a checkpoint from its metadata files."""

from typing import Any

from pydantic import BaseModel

from mcp_robot.learning.checkpoint import CONFIG, POSTPROCESSOR, PREPROCESSOR, Checkpoint, Json, mapping

_ACTION_CONTRACT = (
    "n_obs_steps",
    "chunk_size",
    "n_action_steps",
    "horizon",
    "use_delta_joint_actions",
    "use_relative_actions",
    "action_feature_names",
    "rtc_config",
)


class DatasetFacts(BaseModel):
    codebase_version: str | None = None
    robot_type: str | None = None
    fps: int | float | None = None
    total_episodes: int | None = None
    total_frames: int | None = None
    total_tasks: int | None = None
    data_path: str | None = None
    video_path: str | None = None
    features: dict[str, Any]
    camera_keys: list[str]
    video_keys: list[str]
    depth_keys: list[str]


def _is_depth(feature: Json) -> bool:
    details = mapping(feature.get("video_info")) | mapping(feature.get("info"))
    return bool(details.get("is_depth_map") or details.get("video.is_depth_map"))


def dataset_facts(info: Json) -> DatasetFacts:
    features = {key: mapping(feature) for key, feature in mapping(mapping(info).get("features")).items()}
    keys = {
        "camera_keys": [key for key, feature in features.items() if feature.get("dtype") in ("video", "image")],
        "video_keys": [key for key, feature in features.items() if feature.get("dtype") == "video"],
        "depth_keys": [key for key, feature in features.items() if _is_depth(feature)],
    }
    return DatasetFacts.model_validate(mapping(info) | keys | {"features": features})


class PolicyFacts(BaseModel):
    policy_type: str | None
    dataset_repo_id: str | None
    robot_type: str | None
    fps: int | float | None
    input_features: dict[str, Any]
    output_features: dict[str, Any]
    image_keys: list[str]
    state_keys: list[str]
    action_keys: list[str]
    config_files: list[str]
    weight_files: list[str]
    processor_files: list[str]
    processor_configs: dict[str, Any]
    processor_state_files: list[str]
    missing_processor_files: list[str]
    missing_expected_files: list[str]
    normalization_mapping: dict[str, Any]
    action_contract: dict[str, Any]
    config_errors: dict[str, str]
    notes: list[str]


def _if_a[T](kind: type[T], value: Any) -> T | None:
    return value if isinstance(value, kind) else None


def policy_facts(checkpoint: Checkpoint) -> PolicyFacts:
    config, files, dataset = checkpoint.config, checkpoint.files, checkpoint.dataset_info
    processors = [name for name in (PREPROCESSOR, POSTPROCESSOR) if name in files]
    features = checkpoint.inputs | checkpoint.outputs
    pickles = [name for name in checkpoint.weight_files if not name.endswith(".safetensors")]
    missing = [
        *([] if CONFIG in files else [CONFIG]),
        *([] if len(checkpoint.weight_files) > len(pickles) else ["model.safetensors"]),
    ]

    def keys_of(*types: str) -> list[str]:
        return [key for key, feature in features.items() if mapping(feature).get("type") in types]

    return PolicyFacts(
        policy_type=_if_a(str, config.get("type")),
        dataset_repo_id=_if_a(str, checkpoint.trained_on.get("repo_id")),
        robot_type=_if_a(str, dataset.get("robot_type")),
        fps=_if_a(int, dataset.get("fps")),
        input_features=checkpoint.inputs,
        output_features=checkpoint.outputs,
        image_keys=keys_of("VISUAL"),
        state_keys=keys_of("STATE", "ENV"),
        action_keys=keys_of("ACTION"),
        config_files=sorted([*checkpoint.configs, *checkpoint.errors]),
        weight_files=checkpoint.weight_files,
        processor_files=sorted([*processors, *checkpoint.state_files]),
        processor_configs={name: checkpoint.configs[name] for name in processors if name in checkpoint.configs},
        processor_state_files=checkpoint.state_files,
        missing_processor_files=checkpoint.missing_processor_files,
        missing_expected_files=[*missing, *checkpoint.missing_processor_files],
        normalization_mapping=mapping(config.get("normalization_mapping")),
        action_contract={key: config[key] for key in _ACTION_CONTRACT if key in config},
        config_errors=checkpoint.errors,
        notes=[f"{name} is a pickle, which is never loaded here." for name in pickles],
    )
