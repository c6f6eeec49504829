//go:build soak

package soak

// This file has the custom resource whose list holds counts, and its operator.

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

const searches = "/apis/test.plimsoll.io/v1/namespaces/" + namespace + "/searches"

type search struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		NodeSets []nodeSet `json:"nodeSets"`
	} `json:"spec"`
}

// nodeSet is a group. Its name is the group's number.
type nodeSet struct {
	Name  string `json:"name"`
	Count int32  `json:"count"`
}

func setOf(sets []nodeSet, g int) *nodeSet {
	return &sets[slices.IndexFunc(sets, func(s nodeSet) bool { return s.Name == strconv.Itoa(g) })]
}

func (r *run) raw() rest.Interface { return r.cluster.Kube.Discovery().RESTClient() }

// createSearch returns what selects the new object's counts.
func (r *run) createSearch(role *role) plimsoll.Workloads {
	object := search{TypeMeta: metav1.TypeMeta{APIVersion: "test.plimsoll.io/v1", Kind: "Search"}, ObjectMeta: metav1.ObjectMeta{Name: role.name}}
	for g := range role.groups {
		object.Spec.NodeSets = append(object.Spec.NodeSets, nodeSet{strconv.Itoa(g), 3})
	}
	body, err := json.Marshal(object)
	r.check(err)
	r.check(persist(r.Context(), func() error { return r.raw().Post().AbsPath(searches).Body(body).Do(r.Context()).Error() }))
	return plimsoll.Workloads{
		APIVersion: object.APIVersion, Kind: object.Kind, Name: role.name, Counts: &plimsoll.Counts{Path: ".spec.nodeSets[*].count", RunBy: "StatefulSet"},
	}
}

// editSearch reads the object, and writes it back on condition that it has not changed.
func (r *run) editSearch(ctx context.Context, role *role, edit func([]nodeSet)) scaleclient.Answer {
	var object search
	body, err := r.raw().Get().AbsPath(searches, role.name).MaxRetries(0).DoRaw(ctx)
	if err == nil {
		err = json.Unmarshal(body, &object)
	}
	if err == nil {
		edit(object.Spec.NodeSets)
		body, err = json.Marshal(object)
	}
	if err != nil {
		return scaleclient.Answer{Err: err}
	}
	return r.direct.Field("test.plimsoll.io/v1", "searches", namespace, role.name, "").Do(ctx, http.MethodPut, "application/json", body)
}

// operate forces each declared count onto its StatefulSet. A write that fails is made again in the next round.
func (r *run) operate(load context.Context, role *role) {
	for ; load.Err() == nil; time.Sleep(time.Second) {
		r.requesting.RLock()
		for g := range role.groups {
			r.direct.StatefulSet(namespace, role.group(g)).Set(load, r.truth.now(role).groups[g].count)
		}
		r.requesting.RUnlock()
	}
}
