"""The ask/tell core on which sweeps, programs and projects all run. No files and no Ray here."""
