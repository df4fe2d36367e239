package load

import (
	"context"
	"time"

	"github.com/unirealtime/unirealtime/events"
)

// typing is how long after a draft its message is sent.
const typing = 200 * time.Millisecond

// A scene only begins something. The user then sees it through to its end.
var scenes = []struct {
	name  string
	begin func(*user, context.Context) error
}{
	{"chat", saying("Hello. What can you do?")},
	{"interruption", (*user).interrupt},
	{"kept draft", drafting("Thank you", "Thank you")},
	{"timer", saying("Set a timer for 1 second")},
	{"approval", saying("Order a pizza")},
	{"impulse", func(u *user, ctx context.Context) error {
		return u.post(ctx, "/impulses", events.Impulse{Instruction: "Say that the laundry is done."})
	}},
	{"job", saying(`call run_backup {"duration": "1s"}`)},
	{"dropped draft", drafting("Show me", "Show me a card")},
	{"pushed card", func(u *user, ctx context.Context) error {
		return u.post(ctx, "/cards", events.Card{Title: "Laundry", Message: "The washer is done."})
	}},
	{"reconnect", (*user).reconnect},
}

func saying(text string) func(*user, context.Context) error {
	return func(u *user, _ context.Context) error { return u.say(text) }
}

func drafting(draft, text string) func(*user, context.Context) error {
	return func(u *user, _ context.Context) error {
		if err := u.conn.Send(&events.MessageDraft{Text: draft}); err != nil {
			return err
		}
		u.Counts["drafts sent"]++
		time.Sleep(typing)
		return u.say(text)
	}
}

// midReply has the assistant begin a long reply.
func (u *user) midReply(ctx context.Context) error {
	if err := u.say("Tell me about yourself"); err != nil {
		return err
	}
	return until[*events.TextDelta](ctx, u)
}

func (u *user) interrupt(ctx context.Context) error {
	if err := u.midReply(ctx); err != nil {
		return err
	}
	return u.say("Thanks")
}

func (u *user) reconnect(ctx context.Context) error {
	if err := u.midReply(ctx); err != nil {
		return err
	}
	u.conn.Close()
	return u.dial(ctx)
}
