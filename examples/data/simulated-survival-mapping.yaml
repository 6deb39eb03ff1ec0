format: 1
simulated: true
outcome: {column: died, label: death, type: survival, time: months, positive: 1, negative: 0}
id: patient_id
columns:
  age: {type: number, role: age, unit: years}
  sex: {type: category, role: sex}
  stage: {type: category}
  marker: {type: number}
