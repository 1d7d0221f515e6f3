"""Seed words, and the learners that know something from them before any label."""

LEARNERS: dict[str, str] = {
    "teacher": f"{__name__}.teacher:Teacher",
    "student-bow": f"{__name__}.students:StudentBow",
    "student-w2v": f"{__name__}.students:StudentW2v",
    "student-w2v-dsw": f"{__name__}.students:StudentW2vDsw",
    "student-bert": f"{__name__}.students:StudentBert",
    "abae": f"{__name__}.autoencoders:Abae",
    "mate": f"{__name__}.autoencoders:Mate",
    "mate-weighted": f"{__name__}.autoencoders:MateWeighted",
    "mate-mt": f"{__name__}.autoencoders:MateMultitask",
}
