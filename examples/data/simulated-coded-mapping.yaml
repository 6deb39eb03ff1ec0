format: 1
simulated: true
outcome: {column: diagnosis, type: multiclass}
id: patient_id
group: family_id
columns:
  sex: {type: category, role: sex}
  signs: {type: code_list}
