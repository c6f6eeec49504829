//go:build soak

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/test/scaleclient"
)

// disturber does to a role all that is no request for one count. It always finishes what it began.
type disturber struct {
	*run
	role   *role
	random *rand.Rand
	// over is closed when the load ends.
	over <-chan struct{}
	// pending is set while Helm takes its last release to be still under way.
	pending bool
}

func (r *run) disturb(load context.Context, role *role, random *rand.Rand) {
	d := &disturber{run: r, role: role, random: random, over: load.Done()}
	for d.pause(4 * time.Second); load.Err() == nil; d.pause(4 * time.Second) {
		r.disturbing.RLock()
		role.disturb(d)
		r.disturbing.RUnlock()
	}
}

func (d *disturber) pause(most time.Duration) {
	select {
	case <-d.over:
	case <-time.After(time.Duration(d.random.Int64N(int64(most)))):
	}
}

func (d *disturber) must(step func() error) {
	if err := persist(d.Context(), step); err != nil {
		d.Errorf("role %s: %v", d.role.name, err)
	}
}

func (d *disturber) patch(object client.Object, format string, args ...any) {
	d.must(func() error {
		return d.admin.Patch(d.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
	})
}

func (d *disturber) edit(format string, args ...any) {
	d.patch(&plimsoll.ScalingRole{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: d.role.name}}, `{"spec": {`+format+`}}`, args...)
}

func (d *disturber) editBounds() {
	floor := d.random.IntN(10)
	d.edit(`"floor": %d, "hardLimit": %d`, floor, floor+d.random.IntN(6))
}

// editList reorders the entries, and moves replicas from one to another in the same edit.
func (d *disturber) editList() {
	d.make(d.role, call{by: direct, group: anyGroup}, func(ctx context.Context) scaleclient.Answer {
		return d.editSearch(ctx, d.role, func(sets []nodeSet) {
			d.random.Shuffle(len(sets), func(i, j int) { sets[i], sets[j] = sets[j], sets[i] })
			sets[0].Count, sets[1].Count = max(sets[0].Count-d.random.Int32N(4), 0), sets[1].Count+d.random.Int32N(4)
		})
	})
}

func (d *disturber) recreate() {
	g := d.random.IntN(d.role.groups)
	if !d.delete(g) {
		d.Errorf("the deletion of %s was refused", d.role.group(g))
	}
	d.pause(time.Second)
	d.create(g, 1+d.random.Int32N(maxCount), "")
}

// delete reports false if the guard refuses.
func (d *disturber) delete(g int) (gone bool) {
	d.must(func() error {
		err := client.IgnoreNotFound(d.admin.Delete(d.Context(), d.role.statefulSet(g, 0)))
		if gone = err == nil; deniedByGuard(err) {
			return nil
		}
		return err
	})
	return gone
}

// create asks for one replica less each time that the guard refuses.
func (d *disturber) create(g int, replicas int32, confirmation string) {
	d.must(func() error {
		sts := d.role.statefulSet(g, replicas)
		if confirmation != "" {
			sts.Annotations = map[string]string{plimsoll.ConfirmScaleAnnotation: confirmation}
		}
		err := d.admin.Create(d.Context(), sts)
		if deniedByGuard(err) {
			replicas = max(replicas-1, 0)
		}
		return client.IgnoreAlreadyExists(err)
	})
}

func (d *disturber) confirm(g int, from, to int32) (confirmation string) {
	confirmation = fmt.Sprintf("%d-to-%d", from, to)
	d.patch(d.role.statefulSet(g, 0), `{"metadata": {"annotations": {%q: %q}}}`, plimsoll.ConfirmScaleAnnotation, confirmation)
	return confirmation
}

// confirmStep confirms a step down, takes it, and then tries to take it again.
func (d *disturber) confirmStep() {
	g := d.random.IntN(d.role.groups)
	if from := d.truth.now(d.role).groups[g].count; from > 0 {
		to := d.random.Int32N(from)
		d.confirm(g, from, to)
		for _, n := range []int32{to, from, to} {
			d.ask(caller{d.direct, []writer{person, direct}[d.random.IntN(2)]}, d.role, g, n, d.random)
		}
	}
}

// confirmOrRemove also deletes groups: unconfirmed, confirmed, and again once the same manifest is back.
func (d *disturber) confirmOrRemove() {
	d.confirmStep()
	g := d.random.IntN(d.role.groups)
	now := d.truth.now(d.role).groups[g]
	if now.count > 0 && d.random.IntN(2) == 0 {
		now.confirmation = d.confirm(g, now.count, 0)
	}
	for range 2 {
		if d.delete(g) {
			d.create(g, now.count, now.confirmation)
		}
	}
}

func (d *disturber) stop() {
	d.edit(`"stopped": true`)
	// Some stops are cleared while they are being carried out.
	d.pause([]time.Duration{30 * time.Millisecond, 2 * time.Second}[d.random.IntN(2)])
	d.resume()
}

func (d *disturber) resume() {
	d.role.resuming.Store(!d.role.hurried)
	defer d.role.resuming.Store(false)
	if d.edit(`"stopped": false`); d.role.hurried {
		return
	} else if d.role.groups > 1 && d.random.IntN(2) == 0 {
		// This comes before the counts are back, and must not take the room that they need.
		d.ask(caller{d.direct, person}, d.role, 0, maxCount, d.random)
	}
	d.must(func() error {
		var stored ledger.Ledger
		err := d.admin.Get(d.Context(), client.ObjectKey{Namespace: namespace, Name: d.role.name}, &stored)
		if len(stored.Earlier) > 0 {
			return fmt.Errorf("the earlier counts %v have not been restored", stored.Earlier)
		}
		return client.IgnoreNotFound(err)
	})
}

// deniedByGuard tells the guard's 403 from that of a kube-apiserver which has yet to read its RBAC.
func deniedByGuard(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `plimsoll.io" denied`)
}
