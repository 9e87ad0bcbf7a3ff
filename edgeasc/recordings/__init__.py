"""Work on whole recordings, which unlike a live input can be judged with hindsight."""
