package system

import "slices"

// Replicas lists the replicas of each Compose service that has several, by its name. Where that name is also a
// replica's, it means the replica.
func (s System) Replicas() map[string][]string {
	replicas, names := map[string][]string{}, s.Names()
	for _, svc := range s.Services {
		if svc.ReplicaOf != "" && !slices.Contains(names, svc.ReplicaOf) {
			replicas[svc.ReplicaOf] = append(replicas[svc.ReplicaOf], svc.Name)
		}
	}
	return replicas
}
