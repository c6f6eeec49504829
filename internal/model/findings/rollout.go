package findings

import (
	"fmt"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Surges finds the Deployments whose next rollout would run more pods than a hard limit of the role allows.
func Surges(role *bounds.Role) (found []Finding) {
	if len(role.Members) == 0 || role.Stopped {
		return nil
	}
	// A bound on the sum has no group.
	held, limits := map[string]int64{}, map[string]int{}
	for _, g := range role.Members {
		held[g.Name], held[""] = int64(g.Replicas), held[""]+int64(g.Replicas)
	}
	terms := role.Declared()
	for i, t := range terms {
		if j, known := limits[t.Group]; t.Upper && (!known || t.Value < terms[j].Value) {
			limits[t.Group] = i
		}
	}
	for _, g := range role.Members {
		for _, of := range []string{g.Name, ""} {
			i, limited := limits[of]
			if peak := held[of] + g.Surge(); limited && held[of] <= int64(terms[i].Value) && peak > int64(terms[i].Value) {
				fix := "Set its spec.strategy to {type: Recreate}. If an old pod may still be ending when the next starts, rollingUpdate: {maxSurge: 0, maxUnavailable: 1} will do."
				message := fmt.Sprintf("A rollout of Deployment %s raises the number of pods to %d, but %s. %s", g.Runner.Name, peak, terms[i], fix)
				found = append(found, Finding{
					Finding: plimsoll.Finding{Type: plimsoll.FindingSurgeAboveLimit, Workload: g.Name, Message: text.Line(message)},
					Field:   "spec.strategy", Fix: fix, Roles: []*bounds.Role{role},
				})
				break
			}
		}
	}
	return found
}
