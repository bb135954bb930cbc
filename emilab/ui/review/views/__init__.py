"""The views of one recording: waveform, fields, phase pattern, spectrogram and pulses."""
