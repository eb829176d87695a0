//! Locations, listings and put-if-absent.

use futures::future::join_all;
use lakebed_partition::{ErrorKind, Location, path_from_uri, path_to_uri};

use crate::common::{assert_fails, paths, temporary};
use crate::faulty::{Fault, Faulty};

#[tokio::test]
async fn a_local_disk_and_a_store_answer_alike() {
    let (_folder, local) = temporary();
    for root in [local, Faulty::default().root()] {
        assert_eq!(root.list().await.unwrap(), Default::default());
        for path in ["a", "b #1?", "p=a%2Fb/c"] {
            root.join(path).unwrap().put("0123".into()).await.unwrap();
        }
        assert_eq!(paths(&root).await, ["a", "b #1?", "p=a%2Fb/c"]);
        assert_eq!(root.list().await.unwrap().folders, ["p=a%2Fb"]);
        let later = root.list_after("a").await.unwrap();
        assert_eq!(Vec::from_iter(later.iter().map(|file| &file.path)), ["b #1?"]);

        let file = root.join("b #1?").unwrap();
        assert_eq!(file.get_range(1..3).await.unwrap(), "12");
        assert_eq!(root.join(file.url().as_str()).unwrap(), file);
        assert_fails(file.get_range(1..9).await, ErrorKind::Corrupt, "cut off");
        assert_fails(root.join("none").unwrap().get().await, ErrorKind::NotFound, "none");
        assert_eq!(root.join("p=a%2Fb").unwrap().head().await.unwrap(), None);

        root.delete_all(["a", "p=a%2Fb/c", "none"]).await.unwrap();
        assert_eq!(paths(&root).await, ["b #1?"]);
        assert!(root.list().await.unwrap().folders.is_empty());
    }
}

#[tokio::test]
async fn nothing_outside_the_root_is_deleted() {
    let (_folder, root) = temporary();
    let outside = root.parent().unwrap().join("table2/kept").unwrap();
    outside.put("x".into()).await.unwrap();
    assert_fails(root.join("../table2/kept"), ErrorKind::InvalidInput, "..");
    assert_fails(root.delete_all([outside.url()]).await, ErrorKind::InvalidInput, "outside");
    assert_eq!(outside.get().await.unwrap(), "x");
    let remote = Faulty::default().root();
    assert_fails(remote.join(outside.url().as_str()), ErrorKind::Unsupported, "local file");
}

#[test]
fn paths_are_decoded_once_and_only_in_uris() {
    let (folder, _) = temporary();
    let plain = Location::from_path(folder.path().join("a%20b c")).unwrap();
    assert_eq!(plain.name(), "a%20b c");
    assert_eq!(Location::parse(plain.url().as_str()).unwrap(), plain);
    assert_eq!(Location::parse(&plain.to_string()).unwrap(), plain);
    assert_eq!(path_to_uri("p=a%20b/é+"), "p=a%2520b/%C3%A9%2B");
    assert_eq!(path_from_uri("p=a%2520b/%C3%A9+").unwrap(), "p=a%20b/é+");
    assert_fails(Location::parse("ftp://127.0.0.1/x"), ErrorKind::Unsupported, "ftp");
}

#[tokio::test]
async fn of_racing_puts_exactly_one_wins() {
    let (_folder, local) = temporary();
    for root in [local, Faulty::default().root()] {
        let file = root.join("log/1").unwrap();
        let results = join_all((0..8).map(|writer| file.put_if_absent(vec![writer].into()))).await;
        let winner = file.get().await.unwrap()[0];
        for (writer, result) in (0..).zip(results) {
            let expected = (writer != winner).then_some(ErrorKind::Conflict);
            assert_eq!(result.err().map(|error| error.kind()), expected);
        }
        assert_eq!(paths(&root).await, ["log/1"]);
    }
}

#[tokio::test]
async fn a_put_recognises_its_own_write() {
    for fault in [Fault::ReplyLost, Fault::Repeated, Fault::Dropped] {
        let store = Faulty::default();
        let mut once = Some(fault);
        store.fail(move |_| once.take());
        let file = store.root().join("1").unwrap();
        file.put_if_absent("mine".into()).await.unwrap();
        assert_eq!(file.get().await.unwrap(), "mine");
    }
}

#[tokio::test]
async fn a_lost_reply_does_not_hide_a_lost_race() {
    let store = Faulty::default();
    let file = store.root().join("1").unwrap();
    file.put("theirs".into()).await.unwrap();
    store.fail(|request| request.starts_with("PUT").then_some(Fault::Dropped));
    assert_fails(file.put_if_absent("mine".into()).await, ErrorKind::Conflict, "already exists");
}

#[tokio::test]
async fn an_outcome_that_cannot_be_checked_is_unknown_and_nothing_is_deleted() {
    let store = Faulty::default();
    let file = store.root().join("1").unwrap();
    store.fail(|_| Some(Fault::ReplyLost));
    assert_fails(
        file.put_if_absent("mine".into()).await,
        ErrorKind::CommitUnknown,
        "may or may not",
    );
    store.mend();
    assert_eq!(file.get().await.unwrap(), "mine");
}
