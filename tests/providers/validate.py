"""Checks requests against the makers' own definitions. `definitions.rs` writes the file it reads."""

import collections
import functools
import json
import re
import sys
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

import botocore.session
import jsonschema
from anthropic.types import ToolParam
from anthropic.types import message_create_params as messages
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.validate import validate_parameters
from google.genai import types as gemini
from openai.types.chat import ChatCompletionFunctionToolParam
from openai.types.chat import completion_create_params as chat
from openai.types.responses import FunctionToolParam
from openai.types.responses import response_create_params as responses
from pydantic import BaseModel
from typing_extensions import get_type_hints, is_typeddict

BEDROCK = botocore.session.get_session().get_service_model("bedrock-runtime")


def require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


@functools.cache
def fields_of(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def conform(value: Any, kind: Any, path: str = "") -> None:
    """Checks a value against a TypedDict. pydantic would let unknown keys and lazy iterables pass."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind in (object, Any):
        return
    if origin in (Required, NotRequired, Annotated):
        conform(value, arguments[0], path)
    elif origin in (Union, types.UnionType):
        faults = []
        for branch in arguments:
            try:
                return conform(value, branch, path)
            except ValueError as fault:
                faults.append(str(fault))
        raise ValueError(max(faults, key=lambda fault: (".type:" not in fault, fault.index(":"))))
    elif origin is Literal:
        require(value in arguments, f"{path}: {value!r} is not one of {arguments}")
    elif is_typeddict(kind):
        require(isinstance(value, dict), f"{path}: not an object")
        fields = fields_of(kind)
        for key in sorted(value, key=lambda key: key != "type"):
            require(key in fields, f"{path}.{key}: unknown to {kind.__name__}")
            conform(value[key], fields[key], f"{path}.{key}")
        for key, field in fields.items():
            require(key in value or get_origin(field) is not Required, f"{path}.{key}: missing")
    elif origin is not None:
        is_map = origin is dict or origin is Mapping
        require(isinstance(value, dict if is_map else list), f"{path}: not a {kind}")
        for member in value.values() if is_map else value:
            conform(member, arguments[-1], f"{path}[]")
    else:
        require(isinstance(value, (int, float) if kind is float else kind), f"{path}: not a {kind}")


class GeminiRequest(BaseModel, extra="forbid"):
    contents: list[gemini.Content]
    systemInstruction: gemini.Content | None = None
    tools: list[gemini.Tool] | None = None
    toolConfig: gemini.ToolConfig | None = None
    generationConfig: gemini.GenerationConfig | None = None


def check_gemini(body: Any) -> None:
    # Some recordings have a placeholder for a signature, which has to be base64.
    GeminiRequest.model_validate_json(re.sub(r"signature_REDACTED_\d+", "c2ln", json.dumps(body)))


def check_anthropic(body: Any) -> None:
    # The API still takes these for older models, and the package has dropped them.
    body = {key: value for key, value in body.items() if key not in ("temperature", "top_p")}
    conform(body, messages.MessageCreateParams)


def check_shape(value: Any, shape: Any) -> None:
    """Checks the enums, patterns and lengths that botocore leaves to the service."""
    if shape.type_name == "structure" and not shape.is_document_type:
        for key, member in value.items():
            check_shape(member, shape.members[key])
    elif shape.type_name == "list":
        for member in value:
            check_shape(member, shape.member)
    elif shape.type_name == "string":
        require(not shape.enum or value in shape.enum, f"{value!r}: not in {shape.name}")
        require(len(value) <= shape.metadata.get("max", len(value)), f"{value!r}: too long")
        require(
            bool(re.fullmatch(shape.metadata.get("pattern", "(?s).*"), value)),
            f"{value!r}: not a {shape.name}",
        )


def check_bedrock(value: Any, name: str) -> None:
    shape = BEDROCK.shape_for(name)
    validate_parameters(value, shape)
    check_shape(value, shape)


def check_signature(check: Any) -> None:
    sent = check["headers"]
    signed = sent["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    headers = {name: sent[name] for name in signed}
    request = AWSRequest("POST", check["url"], headers, check["text"].encode())
    request.context["timestamp"] = sent["x-amz-date"]
    signer = SigV4Auth(Credentials("AKID", "secret"), "bedrock", "eu-north-1")
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    require(sent["authorization"].endswith(f"Signature={signature}"), "botocore signs it otherwise")


def with_nulls(value: Any, schema: Any) -> Any:
    """What a model in OpenAI's strict mode writes for `value`."""
    if isinstance(value, dict):
        given = {key: with_nulls(member, schema["properties"].get(key, {})) for key, member in value.items()}
        return dict.fromkeys(schema["properties"]) | given
    if isinstance(value, list):
        return [with_nulls(member, schema["items"]) for member in value]
    return value


@functools.cache
def validator(schema: str) -> jsonschema.Draft202012Validator:
    jsonschema.Draft202012Validator.check_schema(json.loads(schema))
    return jsonschema.Draft202012Validator(json.loads(schema))


def check_declaration(check: Any) -> None:
    """The declaration has the maker's type, and its schema still takes the correct calls."""
    declaration, schema = check["declaration"], check["schema"] or {"properties": {}}
    DECLARATIONS[check["dialect"]](declaration)
    wire = validator(json.dumps(schema))
    names = dict(zip(check["original"]["properties"], schema["properties"], strict=True))
    for call in check["calls"]:
        arguments = {names[key]: value for key, value in call.items() if value is not None}
        is_strict = check["dialect"] == "openai-strict" and declaration["strict"]
        wire.validate(with_nulls(arguments, schema) if is_strict else arguments)


DECLARATIONS: dict[str, Callable[[Any], object]] = {
    "openai": lambda tool: conform(tool, FunctionToolParam),
    "openai-strict": lambda tool: conform(tool, FunctionToolParam),
    "openai-chat": lambda tool: conform(tool, ChatCompletionFunctionToolParam),
    "anthropic": lambda tool: conform(tool, ToolParam),
    "gemini": gemini.FunctionDeclaration.model_validate,
    "bedrock": lambda tool: check_bedrock(tool, "Tool"),
}

REQUESTS: dict[str, Callable[[Any], None]] = {
    "Responses": lambda body: conform(body, responses.ResponseCreateParams),
    "Chat": lambda body: conform(body, chat.CompletionCreateParams),
    "Anthropic": check_anthropic,
    "Gemini": check_gemini,
    "Bedrock": lambda body: check_bedrock(body | {"modelId": "model"}, "ConverseRequest"),
}


def fault_of(check: Any) -> str | None:
    try:
        if check["check"] == "signature":
            check_signature(check)
        elif check["check"] == "declaration":
            check_declaration(check)
        else:
            REQUESTS[check["check"]](check["body"])
    except (ValueError, botocore.exceptions.ParamValidationError, jsonschema.ValidationError) as fault:
        return str(fault)[:600]
    return None


def spoiled(check: Any) -> Any:
    """The same request with an unknown key in its last turn, which has to be noticed."""
    copy = json.loads(json.dumps(check))
    body = copy["body"]
    (body.get("messages") or body.get("input") or body["contents"])[-1]["spoiled"] = True
    return copy


def main() -> int:
    checks = json.loads(Path(sys.argv[1]).read_text(encoding="utf-8"))
    faults = [f"{check['check']}: {fault}" for check in checks if (fault := fault_of(check))]
    faults += [
        f"{c['check']}: a spoiled request passed" for c in checks if "body" in c and not fault_of(spoiled(c))
    ]
    counts = collections.Counter(check["check"] for check in checks)
    faults += [
        f"{name}: nothing was checked" for name in [*REQUESTS, "signature", "declaration"] if not counts[name]
    ]
    print(dict(counts), *dict.fromkeys(faults), sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
