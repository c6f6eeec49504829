package bounds

import (
	"time"

	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
)

// maxBreakGlass is how far ahead a break-glass time may be.
const maxBreakGlass = 24 * time.Hour

func (r *Role) audit() {
	if value, ok := r.Object.Annotations[plimsoll.AuditUntilAnnotation]; ok {
		switch until, err := time.Parse(time.RFC3339, value); {
		case err != nil:
			r.AuditIgnored = "it is not an RFC 3339 time, such as 2030-01-02T15:04:05Z"
		case until.Sub(r.Now) > maxBreakGlass || r.Ledger.IgnoresAuditUntil(value):
			r.AuditIgnored = "it was more than 24 hours ahead"
		case until.After(r.Now):
			r.AuditUntil = until
		}
	}
	r.Audit = r.Object.Spec.Enforcement == plimsoll.EnforcementAudit || !r.AuditUntil.IsZero()
}

// UnderAudit reports whether a role only reports, with no evaluation. stored may be nil.
func UnderAudit(object *plimsoll.ScalingRole, stored *ledger.Ledger, now time.Time) bool {
	role := Role{Object: object, Now: now, Ledger: ledger.Open(stored, object, nil, now)}
	role.audit()
	return role.Audit
}
