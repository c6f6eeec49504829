package bounds

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plimsoll-io/plimsoll/internal/model/templates"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/constraints"
)

// wayOut says how to get past a denial. It offers a confirmation only where the decision says that one would work.
func (p *Proposal) wayOut(v Verdict) string {
	role := p.Role(v.Cause.Role)
	switch {
	case v.Confirmable != nil && !p.Autoscaler && v.Declared == nil:
		return p.offerConfirmation(v)
	// Audit suspends none of these.
	case role == nil, v.Cause.Reason == constraints.ReasonWouldDeleteVolumes:
		return ""
	}
	command := fmt.Sprintf("kubectl plimsoll break-glass -n %s %s --for 1h", role.Object.Namespace, role.Name)
	if instance, generated := templates.GeneratedFor(role.Object); generated {
		return fmt.Sprintf("Somebody who has the ClusterRole plimsoll:break-glass, or may update ScalingRoleTemplate %s, can suspend the role's rules: %s", instance.Template, command)
	}
	return "To suspend the role's rules: " + command
}

// offerConfirmation names every change of the write, since one value of the annotation replaces another.
func (p *Proposal) offerConfirmation(v Verdict) string {
	var values []string
	var spent bool
	for _, c := range p.Changes {
		to := c.Replicas
		if c.Group.Name == v.Group.Name {
			to = v.Confirmable.To
			spent = spent || p.Stored.Role(c.Roles[0]).Ledger.IsSpent(c.Group) && *c.Group.Confirmation() == *v.Confirmable
		}
		if value := c.Group.Confirming(to); to != c.Group.Replicas && (!c.New || c.Group.Name == v.Group.Name) && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	holder, value := v.Group.Holder, strings.Join(values, ",")
	annotate := fmt.Sprintf("kubectl annotate --overwrite -n %s %s/%s %s", holder.Namespace, holder.Kind.GVR().GroupResource(), holder.Name, plimsoll.ConfirmScaleAnnotation)
	switch {
	case p.Before == nil && spent:
		return "Its confirmation has been used. Create it with the count that would pass, and then scale it."
	case p.Before == nil:
		return fmt.Sprintf("If you mean it, create it with a count of %d and the annotation %s: %s", v.Confirmable.To, plimsoll.ConfirmScaleAnnotation, value)
	case p.After == nil && p.uninstalls():
		return fmt.Sprintf("helm uninstall has stopped here. If you mean it: %s=%s, and then run helm uninstall again", annotate, value)
	case spent:
		return fmt.Sprintf("The confirmation that is there has been used. If you mean it again: %s- && %[1]s=%s", annotate, value)
	case v.Confirmable.To != v.Requested:
		return fmt.Sprintf("A confirmation takes it as far as %d. If you mean it: %s=%s", v.Confirmable.To, annotate, value)
	}
	return fmt.Sprintf("If you mean it: %s=%s", annotate, value)
}
