# Fill in a copy, and keep that out of version control.
apiVersion: v1
kind: Secret
metadata:
  name: poolclient
stringData:
  account: YOUR_ACCOUNT
  password: x
  token: "" # While it is empty, the controls are off.
