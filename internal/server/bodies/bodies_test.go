package bodies

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func sized(size int) *http.Request {
	return httptest.NewRequest(http.MethodPost, "/", strings.NewReader(strings.Repeat("x", size)))
}

func chunked(size int) *http.Request {
	request := sized(size)
	request.ContentLength = -1
	return request
}

func TestReserve(t *testing.T) {
	for name, c := range map[string]struct {
		request *http.Request
		limit   Limit
		code    int32
	}{
		"what is left":                {sized(30), Limit{Bytes: 50}, 0},
		"more than is left":           {sized(31), Limit{Bytes: 50}, 429},
		"heavier than what is left":   {sized(16), Limit{Bytes: 50, Weight: 2}, 429},
		"small, however heavy":        {sized(10), Limit{Bytes: 50, Weight: 100}, 0},
		"over its limit":              {sized(51), Limit{Bytes: 50}, 413},
		"unknown and small":           {chunked(10), Limit{Bytes: 50}, 0},
		"unknown counts as the limit": {chunked(11), Limit{Bytes: 50}, 429},
		"unknown with a low limit":    {chunked(20), Limit{Bytes: 30}, 0},
		"unknown and over its limit":  {chunked(20), Limit{Bytes: 5}, 413},
	} {
		budget := NewBudget(100, 10)
		releaseOther, _ := budget.Reserve(sized(70), Limit{Bytes: 70})
		var code int32
		if release, refusal := budget.Reserve(c.request, c.limit); refusal != nil {
			code = refusal.Status().Code
		} else {
			release()
		}
		releaseOther()
		if _, refusal := budget.Reserve(sized(100), Limit{Bytes: 100}); code != c.code || refusal != nil {
			t.Errorf("%s: got %d, want %d; afterwards the whole budget gets %v", name, code, c.code, refusal)
		}
	}
}

func TestReadGetsWhatReservePeekedAt(t *testing.T) {
	limit := Limit{Bytes: 30, Of: "a call"}
	for size, want := range map[int]string{30: strings.Repeat("x", 30), 31: "the limit for a call is 30 bytes"} {
		request := chunked(size)
		if _, refusal := NewBudget(100, 10).Reserve(request, limit); refusal != nil {
			t.Fatal(refusal)
		}
		body, refusal := limit.Read(request)
		if refusal != nil {
			body = []byte(refusal.Error())
		}
		if !strings.HasSuffix(string(body), want) {
			t.Errorf("%d bytes gave %q", size, body)
		}
	}
}
