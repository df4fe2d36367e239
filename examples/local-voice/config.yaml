model: openai/local
base_url: http://127.0.0.1:8179/v1
instructions: |
  You are a voice assistant. Answer in one or two short sentences.

voice:
  transcription:
    base_url: http://127.0.0.1:8178/v1
    language: en
  speech:
    base_url: http://127.0.0.1:8178/v1
  detection:
    silence: 800ms
