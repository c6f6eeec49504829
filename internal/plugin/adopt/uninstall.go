package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/plugin/snapshot"
)

// Leftover is something that an uninstall leaves for a person to do.
type Leftover struct {
	Subject         corev1.ObjectReference
	Reason, Message string
}

// Uninstall takes the mutating webhooks away, and points every autoscaler back at its workload. Whatever fails, it
// lists the leftovers that it knows of.
func Uninstall(ctx context.Context, c snapshot.Cluster) (left []Leftover, err error) {
	// One of them would redirect them again.
	webhooks := admissionregistrationv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations")
	if err = c.Dynamic.Resource(webhooks).Delete(ctx, "plimsoll", metav1.DeleteOptions{}); apierrors.IsNotFound(err) {
		err = nil
	}
	// kube-apiserver goes on calling the webhook for a moment, so only a fresh look shows what has moved.
	var adoptions []Adoption
	for round := range 5 {
		s := &snapshot.Snapshot{Now: time.Now(), Find: c.Objects(), ListPods: c.Pods}
		if unread := errors.Join(c.LoadRoles(ctx, s), c.LoadRest(ctx, s, sets.New[schema.GroupKind]())); unread != nil {
			// A redirected autoscaler says itself where it came from.
			err = errors.Join(err, unread, c.LoadAutoscalers(ctx, s))
		}
		if ctx.Err() != nil {
			return left, err
		}
		earlier := adoptions
		var unplanned error
		if round < 4 {
			adoptions, _, unplanned = Run(ctx, c, s, Options{All: true, Revert: true, uninstalling: true})
		}
		err, left = errors.Join(err, unplanned), append(stranded(s, slices.Concat(adoptions, earlier)), stopped(s)...)
		if !slices.ContainsFunc(adoptions, func(a Adoption) bool { return a.moved != nil }) {
			break
		}
		time.Sleep(time.Second)
	}
	return left, err
}

// stranded lists the autoscalers that are on Scalers, each with what kept it there.
func stranded(s *snapshot.Snapshot, adoptions []Adoption) (left []Leftover) {
	for _, a := range s.Autoscalers() {
		if !a.Target.IsScaler() || a.Delegate {
			continue
		}
		var why string
		for _, tried := range adoptions {
			if findings.ScalerTarget(tried.Namespace, tried.Scaler) == a.Target {
				why = cmp.Or(why, tried.Problem)
			}
		}
		left = append(left, Leftover{a.ObjectReference, "RedirectFailed", fmt.Sprintf(
			"Plimsoll was uninstalled, so %s scales nothing. It could not be moved from Scaler %s: %s.", a, a.Target.Name, cmp.Or(why, "retarget it by hand"))})
	}
	return left
}

// stopped lists the counts that no Plimsoll will restore.
func stopped(s *snapshot.Snapshot) (left []Leftover) {
	_, ledgers := s.Inventory.Stored()
	for _, key := range ledgers {
		for _, earlier := range s.Inventory.Ledger(key.Namespace, key.Name).Owed() {
			if w := s.Inventory.Workload(earlier.Holder.In(key.Namespace)); w != nil {
				left = append(left, Leftover{w.Reference(), "LeftStopped", fmt.Sprintf(
					"Plimsoll was uninstalled while role %s had stopped %s. It had %d replicas. Scale it back by hand.", key.Name, earlier.Name, earlier.Replicas)})
			}
		}
	}
	return left
}
