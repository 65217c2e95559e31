# The shape of a published workflow for cardiac segmentation: two steps in sequence, then a
# sweep over five parameters. A gather here picks the best of the sweep.
#
# The computation is a stand-in. It fits a disc to a made-up image of 24 by 24 numbers, and
# has nothing to do with medicine.
inputs:
  patient: [1, 2]
  level: [400, 600]
  radius: [5, 7]
  dx: [0]
  dy: [0]
  penalty: [2]

steps:
  scan:
    in: patient
    out: {image: "out/${patient}/image"}
    run: ./scan ${patient} > ${image}

  smooth:
    in: scan.image
    out: {smoothed: "out/${patient}/smoothed"}
    run: ./smooth ${image} > ${smoothed}

  segment:
    in: [smooth.smoothed, level, radius, dx, dy, penalty]
    over: cross(smoothed, level, radius, dx, dy, penalty)
    out: {score: "out/${patient}/scores/${level},${radius},${dx},${dy},${penalty}"}
    run: ./segment ${smoothed} ${level} ${radius} ${dx} ${dy} ${penalty} > ${score}

  best:
    in:
      patient: patient
      scores: {gather: segment.score, along: [level, radius, dx, dy, penalty]}
    out: {choice: "out/${patient}/best"}
    run: ./best ${patient} ${scores} > ${choice}
