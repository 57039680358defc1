package system

// Lifecycle is how a service is started again, and stopped.
type Lifecycle struct{}
