# A namespace for berm's pods, and the least rights that a user needs in it. After `kubectl apply -f` of this file:
#   kubectl create rolebinding NAME --namespace berm --role berm --user NAME
#
# Whoever has the role can enter any pod in the namespace, so keep nothing else there.
#
# Pod Security's baseline level refuses NET_ADMIN, with which a pod's first container takes its network away. If your cluster
# enforces that level, check that the policy below was made, since it then keeps pods from the node alone, and run:
#   kubectl label namespace berm pod-security.kubernetes.io/enforce=privileged
apiVersion: v1
kind: Namespace
metadata:
  name: berm
  labels: {berm/pods: "true"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: berm, namespace: berm}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, watch, delete]}
  # A WebSocket starts as a get, and SPDY as a create.
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  # They say why a pod does not start.
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
# Needs Kubernetes 1.30.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: berm}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
    - message: a pod here may not share the node's namespaces
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) && !object.spec.?hostIPC.orValue(false)
    - message: a pod here may have only scratch volumes and claims, and no token
      expression: object.spec.?volumes.orValue([]).all(v, has(v.emptyDir) || has(v.persistentVolumeClaim))
    - message: a pod here may set no option but its ports
      expression: >-
        !has(object.spec.securityContext) || (!has(object.spec.securityContext.seLinuxOptions) && !has(object.spec.securityContext.appArmorProfile) &&
          object.spec.securityContext.?sysctls.orValue([]).all(s, s.name == 'net.ipv4.ip_unprivileged_port_start'))
    - message: a pod here may not choose its node, outrank the system or join more networks
      expression: >-
        !has(object.spec.nodeName) && !object.spec.?priorityClassName.orValue('').startsWith('system-') &&
          !has(object.spec.resourceClaims) && !has(object.spec.ephemeralContainers) &&
          !('k8s.v1.cni.cncf.io/networks' in object.metadata.?annotations.orValue({}))
    - message: a container here may have no probe, hook or variable
      expression: >-
        variables.containers.all(c, !has(c.livenessProbe) && !has(c.readinessProbe) && !has(c.startupProbe) && !has(c.lifecycle) &&
          !has(c.env) && !has(c.envFrom))
    - message: a container here may have no privilege, but for NET_ADMIN, SETUID and SETGID in an init container
      expression: >-
        variables.containers.all(c, has(c.securityContext) && !c.securityContext.?privileged.orValue(false) &&
          !has(c.securityContext.seLinuxOptions) && !has(c.securityContext.appArmorProfile) && !has(c.securityContext.procMount) && !has(c.ports) &&
          c.securityContext.?seccompProfile.?type.orValue('') == 'RuntimeDefault' &&
          'ALL' in c.securityContext.?capabilities.?drop.orValue([]) &&
          c.securityContext.capabilities.?add.orValue([]).all(a, a in ['NET_ADMIN', 'SETUID', 'SETGID'])) &&
          object.spec.containers.all(c, !has(c.securityContext.capabilities.add))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: berm}
spec:
  policyName: berm
  validationActions: [Deny]
  matchResources:
    namespaceSelector: {matchLabels: {berm/pods: "true"}}
