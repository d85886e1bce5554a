/* The cases of the transport suite that need a raw peer. */
#pragma once

/* chunks.c: a hand-made requester against our responder. */
void serves_all_eight_mixes_of_lists(void);
void moves_chunks_of_many_odd_segments(void);
void joins_a_long_call_with_other_chunks(void);
void leaves_the_shared_pad_segment_alone(void);
void refuses_bad_headers_and_goes_on(void);
void refuses_chunks_that_are_too_small(void);
void keeps_to_1024_bytes_without_private_data(void);
void cuts_off_a_peer_that_overruns_its_credits(void);
void cuts_off_a_peer_that_posts_no_receive(void);

/* liars.c: a hand-made responder against our requester. */
void fails_only_the_call_that_was_lied_to(void);
void clears_room_that_may_go_unwritten(void);
void takes_room_when_the_first_write_comes(void);
void ignores_unknown_xids_and_garbage(void);
void stops_writes_outside_a_chunk(void);
void stops_writes_after_the_reply(void);
void stops_writes_to_a_read_chunk(void);
void stops_reads_of_what_was_not_offered(void);
