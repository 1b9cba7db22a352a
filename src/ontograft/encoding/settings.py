"""How a model turns texts into vectors, as its folder records it.

Three kinds of folder are read: a plain Hugging Face checkpoint, a sentence-transformers model,
and an ontograft model, which is either of those with an `ontograft.json` that overrides it.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ontograft.errors import InputError, OptionError
from ontograft.runtime.files import write_bytes
from ontograft.text.languages import word_set

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# Those that its model card lists.
MULTILINGUAL_MODEL_LANGUAGES = word_set(
    """ar bg ca cs da de el es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms
    my nb nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"""
)
FORMAT_VERSION = 2
SETTINGS_FILE = "ontograft.json"
DEFAULT_ROLE = "default"
TEXT = "{text}"
MASK = "[MASK]"
MASK_PROMPT = f'The meaning of "{TEXT}" is {MASK}.'
POOLINGS = ("mean", "cls", "last", "mask", "max", "weightedmean", "mean_sqrt_len_tokens")

# In the order in which sentence-transformers joins their vectors.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "last",
}
_DOCUMENT_ROLES = ("document", "passage", "corpus")
_POSITIONS_AFTER_PADDING = ("roberta", "xlm-roberta", "camembert", "mpnet")


def default_model(language: str) -> str:
    """The encoder for an ontology in a language, where the user names none.

    >>> default_model("en-gb")
    'sentence-transformers/all-MiniLM-L6-v2'
    """
    is_known = language.partition("-")[0] in MULTILINGUAL_MODEL_LANGUAGES
    return MULTILINGUAL_MODEL if is_known else DEFAULT_MODEL


@dataclass(frozen=True)
class Settings:
    """What is done before and after the transformer.

    Attributes:
        pooling: One of `POOLINGS`; several joined by "+" have their vectors concatenated.
        prompts: By role, a prefix or a template with `{text}`. The role "default" serves
            texts with no role, or with one that is not listed.
        max_tokens: Longer texts are cut. The prompt and special tokens count.
        pool_prompt: Whether the tokens of a prefix are pooled along with the text's.
        lower_case: Whether texts are lower-cased before the tokenizer sees them.
        transformer: The subfolder with the transformer and its tokenizer; usually none.
        head: The Dense and Normalize modules after pooling, as (kind, subfolder).
        base_model: The model that this one was trained from.
        job: Whatever the job that trained the model needs to remember, as JSON values.
        truncate_dim: Only the first so many numbers of a vector are kept (Matryoshka models).
    """

    pooling: str = "mean"
    prompts: Mapping[str, str] = field(default_factory=dict)
    max_tokens: int = 512
    pool_prompt: bool = True
    lower_case: bool = False
    transformer: str = ""
    head: tuple[tuple[str, str], ...] = ()
    base_model: str | None = None
    job: Mapping[str, Any] = field(default_factory=dict)
    truncate_dim: int | None = None

    def __post_init__(self) -> None:
        modes = set(self.pooling.split("+"))
        if not modes <= set(POOLINGS) or ("mask" in modes and self.pooling != "mask"):
            raise OptionError(f"no pooling {self.pooling!r}; choose from {', '.join(POOLINGS)}")
        if self.max_tokens < 1:
            raise OptionError("the token limit must be at least 1")
        for prompt in self.prompts.values():
            if prompt.count(TEXT) > 1:
                raise OptionError(f"the prompt {prompt!r} holds {TEXT} more than once")
            if self.pooling == "mask" and prompt.count(MASK) != 1:
                raise OptionError(f"mask pooling needs one {MASK} in the prompt {prompt!r}")

    def template(self, role: str | None = None) -> str:
        """The prompt for a role, always with `{text}` in it.

        >>> Settings(prompts={"query": "query: "}).template("query")
        'query: {text}'
        """
        roles = _DOCUMENT_ROLES if role == "document" else (role,)
        known = (self.prompts[name] for name in [*roles, DEFAULT_ROLE] if name in self.prompts)
        prompt = next(known, MASK_PROMPT if self.pooling == "mask" else "")
        return prompt if TEXT in prompt else prompt + TEXT

    def override(
        self,
        pooling: str | None = None,
        prompt: str | Mapping[str, str] | None = None,
        max_tokens: int | None = None,
    ) -> "Settings":
        """These settings with the user's choices. A single prompt serves every role."""
        prompts = {DEFAULT_ROLE: prompt} if isinstance(prompt, str) else prompt
        pooling = pooling.lower() if pooling else self.pooling
        if prompts is None:  # Prompts that were written for another pooling hold no mask.
            changes_to_mask = pooling == "mask" and self.pooling != "mask"
            prompts = {} if changes_to_mask else self.prompts
        limit = self.max_tokens if max_tokens is None else max_tokens
        return replace(self, pooling=pooling, prompts=dict(prompts), max_tokens=limit)

    @classmethod
    def read(cls, folder: Path) -> "Settings":
        """The settings in a model's folder.

        Raises:
            InputError: If they are missing, damaged, or from a later version of ontograft.
        """
        try:
            return _with_ontograft_settings(
                _sentence_transformers_settings(folder), folder / SETTINGS_FILE
            )
        except InputError:  # It is a ValueError too, and names its own cause.
            raise
        except OptionError as error:
            raise InputError(folder, str(error)) from error
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise InputError(folder, f"the model's settings are damaged ({error!r})") from error

    def write(self, folder: Path, seen: Mapping[str, Any] | None = None) -> None:
        """Write `ontograft.json`, with `seen` as the record of the model's training data.

        The other settings belong to sentence-transformers' files.
        """
        content = {
            "format_version": FORMAT_VERSION,
            "base_model": self.base_model,
            "pooling": self.pooling,
            "prompts": dict(self.prompts),
            "max_tokens": self.max_tokens,
            "job": dict(self.job),
            "seen": seen,
        }
        write_bytes(folder / SETTINGS_FILE, json.dumps(content, indent=1).encode() + b"\n")


def read_json(path: Path) -> Any:
    """One of a model's JSON files, or an empty dictionary if the model does without it."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise InputError(path, f"not valid JSON ({error})") from error


def first_position(config: Mapping[str, Any]) -> int:
    """The row of the position embeddings that a text's first token gets."""
    after_padding = config.get("model_type") in _POSITIONS_AFTER_PADDING
    return config.get("pad_token_id", 1) + 1 if after_padding else 0


def position_limit(folder: Path) -> int | None:
    """The most tokens that the transformer in a folder can take, if it says."""
    config = read_json(folder / "config.json")
    positions = config.get("max_position_embeddings") or config.get("n_positions") or 0
    return positions - first_position(config) if positions > 0 else None


def _sentence_transformers_settings(folder: Path) -> Settings:
    """The settings from sentence-transformers' files, with defaults for those that are absent."""
    transformer = ""
    pooling = {}
    head = []
    for module in read_json(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Transformer":
            transformer = module["path"]
        elif kind == "Pooling":
            pooling = read_json(folder / module["path"] / "config.json")
            if not pooling:
                raise InputError(folder, f"{module['path']}/config.json is missing")
        elif kind in ("Dense", "Normalize"):
            head.append((kind, module["path"]))
        elif kind != "Dropout":
            raise InputError(folder, f"the model has a {kind} module, which is not supported")
    inner = folder / transformer
    if not (inner / "config.json").is_file():
        raise InputError(folder, "not a model folder: it has no config.json")

    shared = read_json(folder / "config_sentence_transformers.json")
    truncate_dim = shared.get("truncate_dim")
    if truncate_dim is not None and not (type(truncate_dim) is int and truncate_dim > 0):
        raise ValueError(f"truncate_dim is {truncate_dim}")
    own = read_json(inner / "sentence_bert_config.json")
    tokenizer_config = read_json(inner / "tokenizer_config.json")
    stated = own.get("max_seq_length") or tokenizer_config.get("model_max_length")
    # Tokenizers without a limit state one of about 1e30.
    limits = [int(n) for n in (stated, position_limit(inner)) if n and n < 1e9]
    mode = _pooling_name(pooling, read_json(inner / "config.json"))
    return Settings(
        pooling=mode,
        prompts={role: text for role, text in _prompts(shared).items() if text or mode != "mask"},
        max_tokens=min(limits, default=Settings.max_tokens),
        pool_prompt=pooling.get("include_prompt", True),
        lower_case=own.get("do_lower_case", False),
        transformer=transformer,
        head=tuple(head),
        truncate_dim=truncate_dim,
    )


def _prompts(shared: Mapping[str, Any]) -> dict[str, str]:
    """The prompts by role. An empty one counts, since it keeps the default from its role."""
    prompts = {role: text or "" for role, text in (shared.get("prompts") or {}).items()}
    if shared.get("default_prompt_name") in prompts:
        prompts[DEFAULT_ROLE] = prompts[shared["default_prompt_name"]]
        # sentence-transformers gives these two roles an empty prompt if the model lists none.
        prompts.setdefault("query", "")
        if not prompts.keys() & set(_DOCUMENT_ROLES):
            prompts["document"] = ""
    return prompts if any(prompts.values()) else {}


def _pooling_name(pooling: Mapping[str, Any], config: Mapping[str, Any]) -> str:
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(flag)]
    modes = pooling.get("pooling_mode") or flagged
    if not modes:  # In a decoder only the last token has seen the whole text.
        causal = any(name.endswith("ForCausalLM") for name in config.get("architectures") or [])
        return "last" if causal else "mean"
    return (modes if isinstance(modes, str) else "+".join(modes)).replace("lasttoken", "last")


def _with_ontograft_settings(settings: Settings, path: Path) -> Settings:
    """The settings as `ontograft.json` overrides them, if there is one."""
    if not path.exists():
        return settings
    own = read_json(path)
    if own["format_version"] > FORMAT_VERSION:
        raise InputError(
            path,
            f"the model has format version {own['format_version']}, and this ontograft reads "
            f"up to {FORMAT_VERSION}; upgrade ontograft",
        )
    names = ("base_model", "pooling", "prompts", "max_tokens", "job")
    return replace(settings, **{name: own[name] for name in names if name in own})
