package constraints_test

import (
	"fmt"

	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// An operator can put a count from its own resource to the decision, with no Plimsoll running.
func ExampleState_Decide() {
	state := constraints.State{Roles: []constraints.Role{{
		Name:        "datanode",
		Explanation: "HDFS keeps three copies of every block.",
		Floors:      []constraints.Bound{{Value: 3}},
		Groups:      []constraints.Group{{Name: "zone-a", Replicas: 2}, {Name: "zone-b", Replicas: 2}},
	}}}
	decision := state.Decide("zone-a", 0)
	fmt.Println(decision.Granted, decision.Cause.Reason)
	fmt.Println(decision.Message())
	// Output:
	// 1 Floor
	// Requested 0 replicas, granted 1: role datanode has a floor of 3, and its other groups hold 2. HDFS keeps three copies of every block.
}
