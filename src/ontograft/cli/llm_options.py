"""The options that name a language model, for every command that can use one."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from ontograft.errors import OntograftError

if TYPE_CHECKING:
    from ontograft.llm import LanguageModel

LlmUrl = Annotated[
    str | None, Option(metavar="URL", help="A server with OpenAI's API; it often ends in /v1.")
]
LlmModel = Annotated[str | None, Option(help="The model's name on that server.")]
LlmMaxTokens = Annotated[int, Option(min=1, help="The longest reply.")]
LlmWorkers = Annotated[int, Option(min=1, max=64, help="Requests at once.")]


def language_model(
    url: str | None, model: str | None, max_tokens: int, workers: int, *, needed: bool = False
) -> "LanguageModel | None":
    from ontograft.llm import LanguageModel

    if url and model:
        return LanguageModel(url, model, max_tokens=max_tokens, workers=workers)
    if url is not None or model is not None or needed:
        raise OntograftError("a language model needs both --llm-url and --llm-model")
    return None
