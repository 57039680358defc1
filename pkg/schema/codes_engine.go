package schema

// Reasons that concern the Docker engine and its images.
var (
	EngineUnreachable = define("engine.unreachable", Inconclusive,
		"No Docker engine answers.", "start Docker, or name an engine with DOCKER_HOST or docker context use")
	EngineLost = define("engine.lost", Inconclusive,
		"The Docker engine stopped, or did not answer in time.",
		"start it again and run: thesis clean; if it is only slow, raise THESIS_DOCKER_TIMEOUT")
	ImageUnavailable = define("image.unavailable", Inconclusive,
		"An image is not on this machine and could not be pulled, or cannot run here.",
		"check its name, and your login to its registry")
	ImageBuildFailed = define("image.build_failed", Inconclusive,
		"An image could not be built.", "read the build's output, and mend the Dockerfile")
)
