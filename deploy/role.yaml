# All that `thesis run --on kubernetes` needs, in the namespace that it uses:
#
#   kubectl apply --namespace NAMESPACE -f role.yaml
#   kubectl create rolebinding thesis --namespace NAMESPACE --role thesis --user USER
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: thesis
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, get, delete]
  # Events are the only place where a refusal of the Job's pods is told.
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
  # The project goes in, and the evidence comes out, by exec. A WebSocket opens with a GET.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
