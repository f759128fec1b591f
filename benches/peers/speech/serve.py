"""faster-whisper on one thread, behind OpenAI's route.

serve.py PORT MODEL_FOLDER COMPUTE_TYPE BEAM_SIZE
"""

import sys

import uvicorn
from fastapi import FastAPI, UploadFile
from faster_whisper import WhisperModel

port, folder, compute_type, beam_size = sys.argv[1:]
model = WhisperModel(folder, device="cpu", compute_type=compute_type, cpu_threads=1)
app = FastAPI()


@app.post("/v1/audio/transcriptions")
def transcribe(file: UploadFile) -> dict[str, str]:
    segments, _ = model.transcribe(file.file, beam_size=int(beam_size))
    return {"text": "".join(segment.text for segment in segments)}


uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="warning")
