_target_: aupt.data.Semaine
label_fps: 50.0  # turns the annotations' times into frames
range_includes_end: true  # of the coded range in recN.txt
people: null  # who is in each recording: data.people={rec1:A,rec12:B}
exclude: null  # subjects or clips to leave out, by name
