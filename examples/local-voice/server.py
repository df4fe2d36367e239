"""Whisper and Piper behind OpenAI's transcription and speech endpoints, on loopback.

It has one model of each kind, so a request's model and voice are ignored.
"""

import argparse
import asyncio
import io
import wave
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web
from faster_whisper import WhisperModel
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

MAX_UPLOAD = 25 << 20
MAX_INPUT = 4096


def refuse(message: str) -> web.Response:
    return web.json_response({"error": {"message": message}}, status=400)


def load_voice(name: str) -> PiperVoice:
    """Load an .onnx file, or a voice of rhasspy/piper-voices by its name."""
    if name.endswith(".onnx"):
        return PiperVoice.load(Path(name))
    if name.count("-") != 2:
        raise SystemExit("--voice is an .onnx file, or a name like en_US-john-medium")
    locale, speaker, quality = name.split("-")
    path = f"{locale.split('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    return PiperVoice.load(
        hf_hub_download("rhasspy/piper-voices", path),
        hf_hub_download("rhasspy/piper-voices", path + ".json"),
    )


class Server:
    """Each model has one thread. A request that is dropped while it waits never runs."""

    def __init__(self, whisper: WhisperModel, voice: PiperVoice) -> None:
        self.whisper, self.voice = whisper, voice
        self.hearing, self.speaking = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    async def transcribe(self, request: web.Request) -> web.Response:
        form = await request.post()
        file = form.get("file")
        if not isinstance(file, web.FileField):
            return refuse("send the sound as the form's file")

        def run() -> str:
            segments, _ = self.whisper.transcribe(
                file.file,
                language=form.get("language"),
                initial_prompt=form.get("prompt"),
                beam_size=1,
                vad_filter=True,  # or Whisper makes up words for a noise
            )
            return "".join(segment.text for segment in segments)

        try:
            text = await asyncio.wrap_future(self.hearing.submit(run))
        except ValueError as error:  # an unknown language, or a file that is not sound
            return refuse(str(error))
        return web.json_response({"text": text.strip()})

    async def speak(self, request: web.Request) -> web.Response:
        try:
            asked = await request.json()
            text, speed = asked["input"], float(asked.get("speed", 1))
        except (ValueError, KeyError, TypeError):
            return refuse('send JSON such as {"input": "Hello.", "speed": 1}')
        if not isinstance(text, str) or len(text) > MAX_INPUT or not 0.25 <= speed <= 4:
            return refuse(f"input is up to {MAX_INPUT} characters, and speed 0.25 to 4")

        def run() -> bytes:
            file = io.BytesIO()
            pace = SynthesisConfig(length_scale=self.voice.config.length_scale / speed)
            with wave.open(file, "wb") as sound:
                sound.setparams((1, 2, self.voice.config.sample_rate, 0, "NONE", ""))
                for sentence in self.voice.synthesize(text, pace):
                    sound.writeframes(sentence.audio_int16_bytes)
            return file.getvalue()

        body = await asyncio.wrap_future(self.speaking.submit(run))
        return web.Response(body=body, content_type="audio/wav")


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--whisper", default="base", help="a size, or a model's folder")
    flags.add_argument("--voice", default="en_US-ljspeech-medium", help="or an .onnx")
    flags.add_argument("--port", type=int, default=8178)
    args = flags.parse_args()

    whisper = WhisperModel(args.whisper, device="cpu", compute_type="int8")
    server = Server(whisper, load_voice(args.voice))
    app = web.Application(client_max_size=MAX_UPLOAD)
    app.router.add_post("/v1/audio/transcriptions", server.transcribe)
    app.router.add_post("/v1/audio/speech", server.speak)
    web.run_app(app, host="127.0.0.1", port=args.port, handler_cancellation=True)


if __name__ == "__main__":
    main()
