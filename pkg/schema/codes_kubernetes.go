package schema

// Reasons that concern a run on Kubernetes.
var (
	KubernetesUnreachable = define("kubernetes.unreachable", Inconclusive,
		"The cluster, or a pod in it, did not answer.", "check the kubeconfig and its context with: kubectl get pods")
	KubernetesForbidden = define("kubernetes.forbidden", Inconclusive,
		"The cluster refused the user, a request, or the Job's pods.", "bind the role in deploy/role.yaml, in a namespace that admits privileged pods")
	KubernetesImage = define("kubernetes.image", Inconclusive,
		"The image could not be pulled, or thesis could not be started in it.", "check --image; see docs/kubernetes.md for what it must hold")
	KubernetesUnschedulable = define("kubernetes.unschedulable", Inconclusive,
		"No pod of the Job could be scheduled or set up.", "ask for less with --pod-spec or --parallel, or raise --pending if nodes are on their way")
	KubernetesFailed = define("kubernetes.failed", Inconclusive,
		"A pod or the Job ended without its evidence.", "mend the cause that the message names; give the pods more memory with --pod-spec")
	KubernetesOtherSystem = define("kubernetes.other_system", Inconclusive,
		"A pod would have tested another system than its client's.", "keep all that services mount inside the project's folder, and build the image with this version of thesis")
	KubernetesLeftover = define("kubernetes.leftover", Inconclusive,
		"The Job could not be removed.", "remove it with kubectl delete job, or wait for its deadline")
)
