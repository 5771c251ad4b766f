description: The nearest source row, with no adaptation
parameters:
  adapter: none
  classifier: knn
