package store

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"ksteady/internal/hint"
)

const credentialsFix = "set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"

// lasting is an answer that another try would get again.
type lasting struct{ error }

func (e lasting) Unwrap() error { return e.error }

func retriable(err error) bool {
	_, final := errors.AsType[lasting](err)
	return !final
}

// passing are the codes of faults that pass, although their status blames the request.
var passing = []string{"ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "IncompleteBody", "BadDigest", "SlowDown", "Throttling"}

// explain words an error of the SDK, and marks those that last.
func explain(err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return lasting{hint.With(untrusted, "AWS_CA_BUNDLE names the certificates to trust")}
	}
	if unsent, ok := errors.AsType[*url.Error](err); ok {
		return unsent.Err
	}
	answer, answered := errors.AsType[*smithyhttp.ResponseError](err)
	refusal, coded := errors.AsType[smithy.APIError](err)
	if !answered || !coded {
		return err
	}
	status, code := answer.HTTPStatusCode(), refusal.ErrorCode()
	err = fmt.Errorf("the server answers %s: %s", code, refusal.ErrorMessage())
	switch {
	case status >= 500 && status != http.StatusNotImplemented, status == http.StatusTooManyRequests, slices.Contains(passing, code):
		return err
	case code == "NoSuchKey":
		err = fs.ErrNotExist
	case status == http.StatusPreconditionFailed:
		err = fs.ErrExist
	case code == "NoSuchBucket":
		err = hint.With(errors.New("there is no such bucket"), "create it first, or check AWS_ENDPOINT_URL")
	case status == http.StatusMovedPermanently, code == "AuthorizationHeaderMalformed":
		err = hint.With(err, "set AWS_REGION to the bucket's region")
	case status == http.StatusForbidden:
		err = hint.With(err, "check the credentials; reading needs s3:GetObject and s3:ListBucket, and a backup also s3:PutObject and s3:DeleteObject")
	}
	return lasting{err}
}
