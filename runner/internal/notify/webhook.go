package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// slackText keeps a name such as <!channel> from being taken as a mention or a link.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// A redirect would take the notice, and the URL as its referrer, to a host that nobody chose.
var webhookClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// webhook is a URL that takes Slack's format.
type webhook string

// send's errors show no part of the URL: some services put the token in the host's name.
func (w webhook) send(ctx context.Context, n notice) error {
	body, err := json.Marshal(struct {
		Text string `json:"text"`
		// Markdown is off, or the underscores in names would be read as emphasis.
		Markdown bool `json:"mrkdwn"`
		notice
	}{Text: slackText.Replace(n.Subject + "\n\n" + n.Body), notice: n})
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(w), bytes.NewReader(body))
	if err != nil {
		return errors.New("the URL is malformed")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "segue")
	response, err := webhookClient.Do(request)
	if err != nil {
		if withURL, found := errors.AsType[*url.Error](err); found {
			err = withURL.Err
		}
		return errors.New(strings.ReplaceAll(err.Error(), request.URL.Hostname(), "***"))
	}
	defer response.Body.Close()
	switch code := response.StatusCode; code / 100 {
	case 2:
		return nil
	case 3:
		return fmt.Errorf("it answered %d, and redirects are not followed", code)
	default:
		return fmt.Errorf("it answered %d %s", code, http.StatusText(code))
	}
}
