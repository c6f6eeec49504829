package cluster

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/plimsoll-io/plimsoll/internal/cluster/discover"
	"github.com/plimsoll-io/plimsoll/internal/cluster/kinds"
)

// Topology says where cluster.singleNode comes from. Nodes are never counted: a cluster that
// has lost nodes must not lose its floors.
type Topology string

// The values of --topology.
const (
	TopologyAuto       Topology = "auto"
	TopologySingleNode Topology = "single-node"
	TopologyMultiNode  Topology = "multi-node"
)

var infrastructure = schema.GroupVersionKind{Group: "config.openshift.io", Version: "v1", Kind: "Infrastructure"}

func (c *Caches) watchTopology() *kinds.Watch {
	if c.topology != TopologyAuto {
		return nil
	}
	return c.objectWatch(infrastructure, kinds.AsOptional, func(before, after *unstructured.Unstructured) {
		if singleReplica(before) != singleReplica(after) {
			c.everythingChanged()
		}
	})
}

func singleReplica(obj *unstructured.Unstructured) bool {
	if obj == nil {
		return false
	}
	topology, _, _ := unstructured.NestedString(obj.Object, "status", "infrastructureTopology")
	return topology == "SingleReplica"
}

// SingleNode implements lookup.Cache.
func (c *Caches) SingleNode(ctx context.Context) (bool, error) {
	if c.topology != TopologyAuto {
		return c.topology == TopologySingleNode, nil
	}
	state := c.watchTopology().Await(ctx)
	if errors.As(state.Err, &discover.NotInstalledError{}) {
		return false, nil
	} else if state.Err != nil {
		return false, state.Err
	}
	obj, _, err := state.Store.GetByKey("cluster")
	cluster, _ := obj.(*unstructured.Unstructured)
	return singleReplica(cluster), err
}
