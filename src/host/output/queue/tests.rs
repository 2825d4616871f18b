use super::*;

#[test]
fn keys_that_nobody_follows_are_all_counted_in_bounded_memory() {
    for parties in [1, 2] {
        let events = EventQueue::new(Duration::from_millis(1));
        for presses in 1..=10_000 {
            let by = if presses % parties == 0 { Who::Person } else { Who::Agent("a".into()) };
            let strokes = vec![if presses == 5000 { Stroke::Enter } else { Stroke::Text(b"x".into()) }];
            events.typed(b"x", Some(Keys { by, strokes, tty: None, presses }));
        }
        events.close();
        let events: Vec<Event> = std::iter::from_fn(|| events.next()).map(|arrival| arrival.event).collect();
        assert!(events.len() <= 2 * QUEUE_EVENTS);
        let Some(Event::Keys(last)) = events.iter().rfind(|event| matches!(event, Event::Keys(_))) else { panic!() };
        assert_eq!((&last.by, last.presses), (&Who::Person, 10_000));
        assert!(last.strokes.len() < 100 && last.strokes.contains(&Stroke::Enter));
    }
}

#[test]
fn output_that_nobody_draws_becomes_one_gap_and_no_more_memory() {
    let events = EventQueue::new(Duration::from_millis(1));
    for count in 1..=1000 {
        events.output(&[b'x'; SLICE_BYTES], if count == 999 { b"mark" } else { b"" }, true);
    }
    events.close();
    let events: Vec<Event> = std::iter::from_fn(|| events.next()).map(|arrival| arrival.event).collect();
    assert_eq!(events.len(), QUEUE_BYTES / SLICE_BYTES + 1);
    let bytes = (1000 * SLICE_BYTES - QUEUE_BYTES) as u64;
    assert_eq!(events.last(), Some(&Event::Gap { bytes, marks: b"mark".into(), full_screen: true }));
}

#[test]
fn it_is_ahead_until_all_output_is_drawn_be_it_as_a_gap() {
    let (events, mut drawn) = (EventQueue::new(Duration::from_millis(1)), 0);
    events.typed(b"key", None);
    assert!(!events.is_ahead_of(drawn));
    (0..20).for_each(|_| events.output(&[b'x'; SLICE_BYTES], b"", false));
    events.close();
    while let Some(Arrival { event, .. }) = events.next() {
        assert!(events.is_ahead_of(drawn));
        drawn += event.output_bytes().unwrap_or(0);
    }
    assert!(!events.is_ahead_of(drawn));
}

#[test]
fn output_that_is_cut_short_becomes_a_gap_on_each_side_of_a_private_edge() {
    let events = EventQueue::new(Duration::from_millis(1));
    events.output(b"one", b"", false);
    events.typed(b"key", None);
    events.output(b"two", b"", false);
    events.push(Event::Private(true));
    (0..100).for_each(|_| events.output(&[b'x'; SLICE_BYTES], b"mark", false));
    events.close();
    events.cut_short();
    let gap = |bytes| Event::Gap { bytes, marks: Vec::new(), full_screen: false };
    let events: Vec<Event> = std::iter::from_fn(|| events.next()).map(|arrival| arrival.event).collect();
    assert_eq!(events, [gap(6), Event::Private(true), gap(100 * SLICE_BYTES as u64)]);
}

#[test]
fn a_core_that_was_only_late_gets_all_the_output() {
    let events = EventQueue::new(Duration::from_millis(100));
    (0..100).for_each(|count| events.output(&[count; SLICE_BYTES], b"", false));
    // How long the machine has taken over that is no part of the test.
    events.queue.lock().events.iter_mut().for_each(|queued| queued.arrival.last += Duration::from_secs(3600));
    for count in 0..100 {
        assert!(events.next().unwrap().event == Event::Output(vec![count; SLICE_BYTES]), "{count}");
    }
    assert_eq!((events.is_empty(), events.queue.lock().reserved), (true, 0));
}

#[test]
fn a_core_that_stays_slow_is_spared_the_reserve_but_for_its_marks() {
    let events = EventQueue::new(Duration::from_millis(1));
    (0..20).for_each(|count| events.output(&[b'x'; SLICE_BYTES], if count == 10 { b"mark" } else { b"" }, false));
    events.push(Event::Private(true));
    events.output(b"hidden", b"", true);
    events.queue.lock().events.iter_mut().for_each(|queued| queued.arrival.last -= Duration::from_secs(1));
    let events: Vec<Event> = std::iter::from_fn(|| events.next()).map(|arrival| arrival.event).collect();
    let before =
        Event::Gap { bytes: (20 * SLICE_BYTES - QUEUE_BYTES) as u64, marks: b"mark".into(), full_screen: false };
    let after = Event::Gap { bytes: 6, marks: Vec::new(), full_screen: true };
    assert_eq!(events[QUEUE_BYTES / SLICE_BYTES..], [before, Event::Private(true), after]);
}

#[tokio::test(start_paused = true)]
async fn a_floods_buffer_is_filled_again_and_freed_when_the_output_pauses() {
    let events = EventQueue::new(Duration::from_millis(1));
    (0..2 * SPARE_BUFFERS).for_each(|_| events.recycle(vec![b'x'; SLICE_BYTES]));
    events.output(b"new", b"", false);
    let Some(Event::Output(bytes)) = events.next().map(|arrival| arrival.event) else { panic!() };
    assert_eq!((&bytes[..], bytes.capacity()), (&b"new"[..], SLICE_BYTES));
    assert_eq!(events.queue.lock().spare.len(), SPARE_BUFFERS - 1);
    assert!(timeout(2 * BATCH_DELAY, events.ready(false)).await.is_err());
    let queue = events.queue.lock();
    assert!(queue.spare.is_empty() && queue.rest == Idle::Asleep);
}
