package findings

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/plimsoll-io/plimsoll/internal/model/bounds"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// Redirection is a change to an autoscaler's target.
type Redirection struct {
	To Ref
	// From is the target that the autoscaler's author wrote, which an annotation keeps so that it can
	// be put back. It is zero if To is that target.
	From Ref
	// Message says what was done and why. It is empty if only the annotation goes.
	Message string

	// roles are those of the group whose Scaler is the new target.
	roles []*bounds.Role
}

// Annotations gives the value of each annotation that records a redirect. One that is empty is to go.
func (r *Redirection) Annotations() map[string]string {
	values := map[string]string{plimsoll.RedirectedFromAnnotation: "", plimsoll.RedirectedToAnnotation: ""}
	if r.From != (Ref{}) {
		if values[plimsoll.RedirectedFromAnnotation] = r.From.String(); r.From.Name != r.To.Name {
			values[plimsoll.RedirectedToAnnotation] = r.To.Name
		}
	}
	return values
}

// Redirect says how an autoscaler's target must change, or gives nil. It leads to a Scaler if a role
// or adopt asks for that, and back to the workload once that Scaler is gone.
func (c Checker) Redirect(ctx context.Context, a *Autoscaler) (*Redirection, error) {
	if a.repointed {
		return &Redirection{To: a.Ref}, nil
	} else if !a.Redirectable() || c.Resolver.Terminating {
		return nil, nil
	}
	written := a.Written()
	if a.From != (Ref{}) && a.Target.IsScaler() && !a.Misaddressed {
		why, err := c.whyBack(ctx, a)
		if why == "" || err != nil {
			return nil, err
		}
		return &Redirection{To: written, Message: fmt.Sprintf("%s targets %s %s again, because %s.", a, written.Kind, written.Name, why)}, nil
	}
	scaler, err := c.scalerFor(ctx, a.Namespace, written)
	if err != nil {
		return nil, err
	}
	if why := whyTo(scaler, a); why != "" {
		return &Redirection{To: ScalerRef(scaler.Name), From: written, roles: scaler.RolesOf(scaler.Name), Message: fmt.Sprintf(
			"%s targets Scaler %s in place of %s %s, because %s. The annotation %s: \"false\" opts out.",
			a, scaler.Name, written.Kind, written.Name, why, plimsoll.RedirectAnnotation)}, nil
	} else if a.From != (Ref{}) {
		return &Redirection{To: written}, nil
	}
	return nil, nil
}

// Redirectable reports whether Redirect could change an autoscaler, whatever the roles say. KEDA
// aims its own HPA, and its webhook may refuse to let a ScaledObject go whose spec changes meanwhile.
func (a *Autoscaler) Redirectable() bool {
	return !a.Delegate && !a.deleting && (a.From != (Ref{}) || !a.Target.IsScaler() && !a.optedOut)
}

// Written is the target as the autoscaler's author wrote it. An apply sets only the fields that its
// manifest has, and a ScaledObject's may leave out apiVersion or kind, so half of a Scaler's can remain.
func (a *Autoscaler) Written() Ref {
	written, scaler := a.Ref, ScalerRef(a.Ref.Name)
	if a.From == (Ref{}) {
		return written
	} else if a.Target.IsScaler() && !a.Misaddressed {
		return a.From
	}
	if written.APIVersion == scaler.APIVersion {
		written.APIVersion = a.From.APIVersion
	}
	if strings.EqualFold(written.Kind, scaler.Kind) {
		written.Kind = a.From.Kind
	}
	return written
}

// scalerFor returns the Scaler that a group has to itself, given a target that reaches the group directly.
func (c Checker) scalerFor(ctx context.Context, namespace string, ref Ref) (*bounds.Scaler, error) {
	target, names := ref.in(namespace), []string{ref.Name}
	// The count behind a resource's own /scale may have another name than the resource.
	if w := c.Inventory.Named(namespace, ref.Name); len(w) > 0 {
		view, err := c.Resolver.ViewOf(ctx, w...)
		if err != nil {
			return nil, err
		}
		for _, holder := range w {
			names = append(names, workloads.Names(view.GroupsIn(holder))...)
		}
	}
	for _, name := range slices.Compact(names) {
		scaler, err := c.Scaler(ctx, namespace, name)
		if err != nil {
			return nil, err
		} else if scaler != nil && scaler.PerRole == nil && slices.Contains(GroupTargets(scaler.Groups[0]), target) && ref.spells(scaler.Groups[0]) {
			return scaler, nil
		}
	}
	return nil, nil
}

// Redirectors lists the roles that ask for an autoscaler to be redirected, those under Audit too.
func (c Checker) Redirectors(ctx context.Context, a *Autoscaler) ([]*bounds.Role, error) {
	if !a.Redirectable() {
		return nil, nil
	}
	scaler, err := c.scalerFor(ctx, a.Namespace, a.Written())
	if scaler == nil || a.optedOut {
		return nil, err
	}
	return redirectors(scaler), nil
}

func redirectors(scaler *bounds.Scaler) (roles []*bounds.Role) {
	for _, role := range scaler.OverAutoscalers().RolesOf(scaler.Name) {
		if spec := role.Object.Spec; spec.DirectAutoscalers == plimsoll.DirectAutoscalersRedirect &&
			spec.ScalerMode != plimsoll.ScalerModePerRole && !role.InDoubt(scaler.Name) {
			roles = append(roles, role)
		}
	}
	return roles
}

// whyTo says why an autoscaler belongs on a Scaler, or gives "".
func whyTo(scaler *bounds.Scaler, a *Autoscaler) string {
	if scaler == nil || a.optedOut {
		return ""
	}
	for _, role := range redirectors(scaler) {
		if !role.Audit {
			return "role " + role.Name + " has directAutoscalers: Redirect"
		}
	}
	if a.adopted {
		return "kubectl plimsoll adopt moved it there"
	}
	return ""
}

// whyBack says why a redirected autoscaler must leave its Scaler, or gives "". It stays while the
// Scaler does, so that breaking the glass rewrites no autoscaler.
func (c Checker) whyBack(ctx context.Context, a *Autoscaler) (string, error) {
	if a.optedOut {
		return "it has the annotation " + plimsoll.RedirectAnnotation + `: "false"`, nil
	} else if c.Resolver.ScalersOff {
		return "Scalers are switched off", nil
	}
	scaler, err := c.Scaler(ctx, a.Namespace, a.Target.Name)
	if err != nil || scaler != nil && scaler.PerRole == nil {
		return "", err
	} else if scaler != nil {
		return "Scaler " + scaler.Name + " now stands for a whole role", nil
	}
	// Going back would give it a way to scale a Forbidden group. It stays, and is a finding.
	view, err := c.Resolver.ViewOf(ctx, c.Inventory.Holding(a.Namespace, a.Target.Name)...)
	if err != nil || view.Forbidden(a.Target.Name) != nil {
		return "", err
	}
	return "no role provides Scaler " + a.Target.Name + " any more", nil
}

// expected reports whether the change is about to be made. It takes the guard, which a role's status
// knows to be missing.
func (r *Redirection) expected() bool {
	return r != nil && len(r.roles) > 0 && !slices.ContainsFunc(r.roles, func(role *bounds.Role) bool {
		c := meta.FindStatusCondition(role.Object.Status.Conditions, plimsoll.ConditionGuarded)
		return c != nil && (c.Reason == plimsoll.ReasonGuardOff || c.Reason == plimsoll.ReasonNamespaceExcluded)
	})
}

// KEDA's webhook resolves the target of each HPA that has a ScaledObject's target name. Once it has
// forgotten what a Scaler is, the ScaledObject's own HPA makes it refuse the way back.

// SkipHPAPatch is a merge patch that has KEDA's webhook pass over an HPA. KEDA takes it off again
// when it retargets that HPA.
const SkipHPAPatch = `{"metadata": {"annotations": {"` + hpaOwnershipAnnotation + `": "false"}}}`

// BlockingHPA names the HPA that needs SkipHPAPatch, given the error of a write to an autoscaler, or gives "".
func (a *Autoscaler) BlockingHPA(err error) string {
	// RBAC and admission policies give details of what they forbid. KEDA's webhook gives none.
	var status apierrors.APIStatus
	if !a.Target.IsScaler() || !apierrors.IsForbidden(err) || !errors.As(err, &status) || status.Status().Details != nil {
		return ""
	}
	return a.hpa
}
