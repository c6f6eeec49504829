//go:build soak

package soak

// This file has the two faults that take the cluster back. In each a role is stopped, and is resumed afterwards.

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/records"
)

// halt stops a role, and returns what resumes it. The caller must hold disturbing, for either.
func (r *run) halt(random *rand.Rand) (resume func()) {
	d := &disturber{run: r, role: r.truth.roles[[]string{"halted", "haltedone"}[random.IntN(2)]], random: random}
	d.edit(`"stopped": true`)
	d.must(func() error {
		if now := r.truth.now(d.role); now.sum() > 0 {
			return fmt.Errorf("it has yet to stop: %v", now.groups)
		}
		return nil
	})
	return d.resume
}

// restoreEtcd takes a snapshot, lets a few seconds of work be lost, and goes back to it. Requests go on throughout.
func (r *run) restoreEtcd(random *rand.Rand) {
	c := r.cluster
	r.disturbing.Lock()
	resume, began := r.halt(random), time.Now()
	c.APIServer().Signal(syscall.SIGSTOP)
	time.Sleep(200 * time.Millisecond)
	revision, err := r.truth.catchUp(r.Context())
	r.check(err)
	restore, err := c.SnapshotEtcd()
	r.check(err)
	c.APIServer().Signal(syscall.SIGCONT)
	r.revive(began)
	resume()
	r.disturbing.Unlock()

	time.Sleep(maxPause)

	r.disturbing.Lock()
	defer r.disturbing.Unlock()
	// No client can follow a watch across this.
	r.endWatch()
	began = time.Now()
	c.APIServer().Kill()
	r.check(r.truth.rewind(r.Context(), revision))
	for _, role := range r.roles {
		// The product is not restored with etcd, so the pods that etcd has as ready join it again.
		if role.raft != nil {
			role.raft.change(r.truth.now(role).groups[0].ready, 0)
		}
	}
	r.check(restore(r.Context()))
	r.truth.follow(r, revision)
	r.watchScalers()
	r.revive(began)
	resume()
}

// backedUp lists the kinds that a backup has, in the order in which the namespace is emptied.
var backedUp = [][2]string{
	{"plimsoll.io/v1alpha1", "ScalingRole"}, {"apps/v1", "StatefulSet"}, {"test.plimsoll.io/v1", "Search"},
	{"v1", "Pod"}, {"v1", "ConfigMap"}, {"v1", "Secret"}, {"internal.plimsoll.io/v1alpha1", "Ledger"},
}

// restoreBackup backs the namespace up while nothing else is done, empties it, and brings every object back.
func (r *run) restoreBackup(random *rand.Rand) {
	ctx := r.Context()
	r.disturbing.Lock()
	defer r.disturbing.Unlock()
	resume := r.halt(random)
	r.requesting.Lock()
	r.check(persist(ctx, func() error { return r.truth.quietFor(2 * time.Second) }))
	collapse, late := r.truth.asOneChange(), map[string]int{}
	for _, role := range r.roles {
		if now := r.truth.now(role); now.sum() > *now.spec.HardLimit {
			late["ScalingRole/"+role.name] = 1
		}
	}

	var ledgers, others []unstructured.Unstructured
	for _, kind := range backedUp {
		var list unstructured.UnstructuredList
		list.SetAPIVersion(kind[0])
		list.SetKind(kind[1])
		r.check(r.admin.List(ctx, &list, client.InNamespace(namespace)))
		if kind[1] == "Ledger" {
			ledgers = list.Items
		} else {
			others = append(others, list.Items...)
		}
	}
	r.empty(slices.Concat(others, ledgers))

	// The manual asks for the ledgers first, and for no other order. A role that is above its hard limit
	// comes last, or it would refuse its own groups.
	random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	slices.SortStableFunc(others, func(a, b unstructured.Unstructured) int {
		return late[a.GetKind()+"/"+a.GetName()] - late[b.GetKind()+"/"+b.GetName()]
	})
	for _, saved := range slices.Concat(ledgers, others) {
		r.check(persist(ctx, func() error { return r.bringBack(saved) }))
	}
	r.check(persist(ctx, func() error { return r.truth.quietFor(time.Second) }))
	collapse()
	r.requesting.Unlock()
	resume()
}

func (r *run) empty(objects []unstructured.Unstructured) {
	ctx := r.Context()
	for i, object := range objects {
		// The guard and the leader act for a role until they have seen it go.
		if i > 0 && objects[i-1].GetKind() == "ScalingRole" && object.GetKind() != "ScalingRole" {
			r.check(persist(ctx, func() error {
				var left records.ScalerRecordList
				if err := r.admin.List(ctx, &left, client.InNamespace(namespace)); err != nil || len(left.Items) > 0 {
					return errors.Join(err, fmt.Errorf("%d Scalers are left", len(left.Items)))
				}
				return nil
			}))
		}
		r.check(persist(ctx, func() error { return client.IgnoreNotFound(r.admin.Delete(ctx, &object, client.GracePeriodSeconds(0))) }))
	}
}

// bringBack does as Velero does: it creates an object without its identity and its status, and then puts back its field managers.
func (r *run) bringBack(saved unstructured.Unstructured) error {
	object := saved.DeepCopy()
	delete(object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "generation", "ownerReferences", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	if err := r.admin.Create(r.Context(), object); err != nil || object.GetKind() == "Ledger" {
		return err
	}
	created := object.DeepCopy()
	object.SetManagedFields(saved.GetManagedFields())
	return persist(r.Context(), func() error { return r.admin.Patch(r.Context(), object, client.MergeFrom(created)) })
}
