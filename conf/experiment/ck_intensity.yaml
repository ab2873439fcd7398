# @package _global_
# Reilly Delannoy and McDonald (2008), Table 1 and Figs. 5 and 6: three levels of AU1+2.
defaults:
  - paper
  - override /data: ck
  - _self_

aus: [1+2]
window: 11  # intensity does not draw on the classifiers, so they are not tuned
svm:
  C: 0.1
intensity:
  levels: 3
  guided: false
  classifier: svm
