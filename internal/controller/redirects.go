package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/model/findings"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/text"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/report"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// redirects catches the autoscalers whose target became a group, or lost its Scaler, after they were
// written. It sends each an empty patch and lets the webhook make the change. Writing the target
// here would take the field from Helm, whose next upgrade would then fail with a conflict.
//
// Its key is the name of a target.
type redirects struct {
	objects  *inventory.Inventory
	webhooks installation
	api      interface {
		Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error
	}
	autoscalers interface {
		autoscalerIndex
		OnChange(func(before, after *findings.Autoscaler))
	}
	events Events
	first  sync.Once
}

func (c *redirects) Enqueue(change cluster.Change, after func(types.NamespacedName, time.Duration)) {
	add := func(names ...types.NamespacedName) {
		for _, name := range names {
			for _, a := range c.autoscalers.Naming(name) {
				if a.Redirectable() && a.Target.IsScaler() {
					// A role or workload that is being replaced may be back in a moment.
					after(name, grace)
				} else if a.Redirectable() {
					after(name, 0)
				}
			}
		}
	}
	c.first.Do(func() {
		c.autoscalers.OnChange(func(before, now *findings.Autoscaler) {
			if now != nil {
				c.announce(before, now)
				add(types.NamespacedName{Namespace: now.Namespace, Name: now.Target.Name})
			}
		})
		add(c.autoscalers.Names()...)
	})
	// The end of a break-glass period shows only as a change of the role's status.
	if !change.Routine || slices.ContainsFunc(change.Roles, func(r *plimsoll.ScalingRole) bool { return r.Annotations[plimsoll.AuditUntilAnnotation] != "" }) {
		roles, groups := change.Affected()
		add(roles.Union(groups).Insert(change.Scalers...).UnsortedList()...)
	}
}

func (c *redirects) Reconcile(ctx context.Context, name types.NamespacedName) (time.Duration, error) {
	installed, _ := c.webhooks.Installed()
	if namespace := c.objects.Namespace(name.Namespace); namespace == nil || !installed.Redirects(namespace) {
		return 0, nil
	}
	checker, err := c.autoscalers.CheckerIn(ctx, name.Namespace)
	if err != nil {
		return 0, err
	}
	var errs []error
	for _, a := range c.autoscalers.Naming(name) {
		r, err := checker.Redirect(ctx, a)
		if r != nil && r.To != a.Ref {
			err = c.touch(ctx, a, r.To)
		}
		errs = append(errs, err)
	}
	return 0, errors.Join(errs...)
}

func (c *redirects) patch(ctx context.Context, kind schema.GroupVersionKind, namespace, name, patch string) (*unstructured.Unstructured, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj, c.api.Patch(ctx, obj, client.RawPatch(types.MergePatchType, []byte(patch)))
}

// touch passes an autoscaler through admission. It fails, and so is tried again, unless that moves it.
func (c *redirects) touch(ctx context.Context, a *findings.Autoscaler, to findings.Ref) error {
	written, err := c.patch(ctx, a.GroupVersionKind(), a.Namespace, a.Name, "{}")
	if hpa := a.BlockingHPA(err); hpa != "" {
		_, skipErr := c.patch(ctx, findings.HPAKind, a.Namespace, hpa, findings.SkipHPAPatch)
		err = errors.Join(err, skipErr)
	} else if err != nil && ignoreStale(err) == nil {
		return nil
	}
	if err != nil {
		c.events.Event(report.Event{
			Subjects: []corev1.ObjectReference{a.ObjectReference}, Warning: true, Standing: true, Action: "Redirect", Reason: "RedirectFailed",
			Message: text.Line(fmt.Sprintf("%s could not be pointed at %s %s, and Plimsoll keeps trying: %v", a, to.Kind, to.Name, err)),
		})
		return fmt.Errorf("redirecting %s: %w", a, err)
	}
	if now, err := findings.FromObject(written); err != nil || now.Ref != a.Ref {
		return err
	}
	return fmt.Errorf("redirecting %s: the webhook %s did not answer, or its caches are behind", a, webhooks.RedirectWebhook)
}

// announce records what the webhook did. The webhook cannot: a new object has no UID yet, and the
// write may still be refused.
func (c *redirects) announce(before, after *findings.Autoscaler) {
	event := report.Event{Subjects: []corev1.ObjectReference{after.ObjectReference}, Action: "Redirect"}
	switch was := cmp.Or(before, &findings.Autoscaler{}); {
	case after.Delegate || was.Ref == after.Ref:
		return
	case after.From != (findings.Ref{}) && after.Target.IsScaler():
		event.Reason = "Redirected"
		event.Message = fmt.Sprintf("%s targets Scaler %s in place of %s %s.", after, after.Ref.Name, after.From.Kind, after.From.Name)
	case was.From == after.Ref:
		event.Reason, event.Warning = "RedirectEnded", true
		event.Message = fmt.Sprintf("%s targets %s %s again, and no longer Scaler %s.", after, after.Ref.Kind, after.Ref.Name, was.Ref.Name)
	default:
		return
	}
	c.events.Event(event)
}
